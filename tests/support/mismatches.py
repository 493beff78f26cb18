"""Accuracy failures, as torch 2.13, NumPy 2.4 and NumPy 1.26 print them."""


def of_torch(absolute, relative, at=0, atol=1e-5, rtol=0.016):
    """The greatest relative difference is at index `at`, and the absolute one at 0."""
    return (
        "AssertionError: Tensor-likes are not close!\n\n"
        f"Mismatched elements: {'2 / 2' if at else '1 / 1'} (100.0%)\n"
        f"Greatest absolute difference: {absolute} at index (0,) (up to {atol} allowed)\n"
        f"Greatest relative difference: {relative} at index ({at},) (up to {rtol} allowed)"
    )


def of_numpy(failing, relative, atol=0, which=" among violations"):
    """One element is 102 against 100. NumPy 1.26 has no `which`."""
    return (
        f"AssertionError: \nNot equal to tolerance rtol=0.01, atol={atol}\n\n"
        f"Mismatched elements: {failing} / 2 ({failing * 50}%)\n"
        f"Max absolute difference{which}: 2.\nMax relative difference{which}: {relative}\n"
    )


# In bfloat16: 102 against 100; -1 against 1; [102, 1.5] against [100, 1].
ROUNDING, SIGN_FLIP = of_torch(2.0, 0.02001953125), of_torch(2.0, 2.0)
TWO_ELEMENTS = of_torch(2.0, 0.5, at=1)
NAN, INFINITE = of_torch("nan", "nan"), of_torch("inf", "inf")
SCALARS = """AssertionError: Scalars are not close!

Expected 1.0 but got 1.5.
Absolute difference: 0.5 (up to 1e-05 allowed)
Relative difference: 0.5 (up to 1.3e-06 allowed)"""
INTEGERS = """AssertionError: Tensor-likes are not equal!

Mismatched elements: 1 / 1 (100.0%)
Greatest absolute difference: 1 at index (0,)
Greatest relative difference: 0.5 at index (0,)"""
NUMPY_NAN = (
    "AssertionError: \nNot equal to tolerance rtol=1e-07, atol=0\n\nnan location mismatch:\n"
)
