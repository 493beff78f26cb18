"""Whether a device works: it is listed, its health command passes, and torch computes on it."""

from orchestrator.agent.protocol import DEVICE_NAME
from orchestrator.hardware.devices import PROBE_SECONDS, inside_mask, list_devices
from orchestrator.model.cell import Cell
from orchestrator.model.environment import AGENT, Environment
from orchestrator.model.host import Device
from orchestrator.model.slot import DeviceFault
from orchestrator.system.device_variables import variables_for_probes
from orchestrator.system.processes import run_program
from orchestrator.system.secrets import revealed

# The first import of torch from a cold disk, and the first kernel, can both be slow.
TORCH_SECONDS = 300


def device_fault(
    cell: Cell, environment: Environment, device: str, listed: Device | None, uses_torch: bool
) -> DeviceFault | None:
    """`listed` is the device as the host's programs showed it when the cell was set up."""
    backend = cell.backend
    mask = {backend.mask: device} if backend.mask else {}
    if listed:
        # When a card is lost, an integrated GPU may take its number.
        now = inside_mask(list_devices(cell).devices, [device])
        if not now or (now[0].is_integrated and not listed.is_integrated):
            return DeviceFault(device, "it is no longer listed")
    if backend.health:
        command = list(map(revealed, backend.health))
        answer = run_program(command, variables_for_probes(cell) | mask, timeout=PROBE_SECONDS)
        if answer.code:
            return DeviceFault(device, f"its health command failed: {answer.complaint}")
    interpreter = environment.interpreter
    has_torch = interpreter.torch_version_file or "torch" in interpreter.packages
    if uses_torch and backend.torch_device and has_torch:
        preload = dict.fromkeys(name for suite in cell.suites.values() for name in suite.preload)
        argv = [interpreter.executable, str(AGENT), "devices", backend.torch_device]
        answer = environment.launcher.run(
            [*argv, str(TORCH_SECONDS), *preload],
            {**environment.variables, **mask},
            timeout=TORCH_SECONDS + 5,
        )
        if answer.code:
            said = answer.complaint.splitlines()[-1]
            why = f"a test computation on it failed: {said}"
            return DeviceFault(device, why, is_of_torch=True)
        name = answer.text.partition(f"\n{DEVICE_NAME}")[2].partition("\n")[0].strip()
        if listed and not listed.is_integrated and backend.is_integrated(name):
            why = f"for torch, this device id is the integrated {name}, and not the {listed.name}"
            return DeviceFault(
                device, f"{why}; choose the device with {backend.mask}", is_of_torch=True
            )
    return None
