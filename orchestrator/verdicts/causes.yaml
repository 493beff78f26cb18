# Patterns for each cause, tried in this order. Each back end adds its own under `errors`.
sanitizer:
  - (ERROR|WARNING|SUMMARY). (Address|Thread|Memory|Leak|UndefinedBehavior|HWAddress|Device)Sanitizer
  - '\.\w+:\d+:\d+: runtime error: '
  - ========= (Invalid __\w+__ (read|write)|Uninitialized __\w+__ memory|Error. (Race reported|Potential \w+ hazard))
device-lost:
  - (?i:\bdevice (was |is |has been )?lost\b|\bDEVICE_LOST\b|\bGPU hang\b)
  # Gaudi's Synapse
  - synStatus[ =](17|31|32)\b|syn(DeviceReset|SynapseTerminated)\b
  - Synapse detected a device critical error|please check log files for dfa cause
  # MUSA words most errors as CUDA does, but has only this for a card that has locked up.
  - "MUSA error: unknown error"
  - CN_INVOKE_ERROR_(ADDRESS_SPACE|ILLEGAL_INSTRUCTION|MISALIGNED_ADDRESS)
out-of-memory:
  - (?i:\bout of memory\b)
  - OutOfMemoryError|\bMemoryError\b|std::bad_alloc|bad allocation
  - (?i:can(no|')t allocate memory(?! in static TLS)|not enough memory|paging file is too small)
  - ACL_ERROR_RT_MEMORY_ALLOCATION|CN_MEMORY_ERROR_OUT_OF_MEMORY|RESOURCE_EXHAUSTED
  - (?i:(fail(ed)?|unable) to allocate (\w+ )?memory|no memory available)|Unable to allocate [\d.]+ [KMGTPE]iB
  - (?i:malloc (function )?failed|\balloc failed\b)
  - oom[-_]kill|OOMKilled|^(eager_\w+_run_)?OOM$
  - 'Invalid buffer size: [\d.]+ [GT]i?B'
  - synStatus[ =](3|4|14|27)\b|synOutOf(Host|Device)Memory|Allocation failed for size|PT_DEVMEM.{0,100}[Aa]llocation failed
  - musaErrorMemoryAllocation|MUBLAS_STATUS_(ALLOC_FAILED|MEMORY_ERROR)
compile:
  - InductorError|BackendCompilerFailed|CppCompileError|CUDACompileError|InvalidCxxCompiler
  - "CompilationError|LoweringException|PassManager::run failed|Failed to find C(\\+\\+)? compiler"
  - "Error building extension|ninja: build stopped|Error compiling objects for extension"
  - '\.(c|cc|cpp|cu|h|hpp)(:\d+:\d+:|\(\d+\) ?:) (fatal )?error\b'
  - error LNK\d+|undefined reference to `|ld returned \d+ exit status
  - "PTXASError|LLVM ERROR: |program_source:\\d+:\\d+: error|Compiler: \\S+ is not found"
  - "out of resource: (shared memory|threads|tensor memory)"
  - Graph compile failed|Can not compile graph
environment:
  - \b(ModuleNotFoundError|ImportError|PackageNotFoundError)\b
  - DLL load failed|\[WinError (126|127|182|193|1114)\]
  - cannot open shared object file|error while loading shared libraries|undefined symbol|Library not loaded
  - cannot allocate memory in static TLS block
  - version .GLIBC(XX)?_[\d.]+. not found
  - (?i:torch (\w+ was |is )?not compiled with \w+ (enabled|support)|was compiled without \w+ support|is not linked with support for \w+ devices)
  - No (CUDA|HIP|XPU|NPU|HPU|MUSA) (GPUs|devices) are available
  - No space left on device|Too many open files|Read-only file system|Disk quota exceeded|[Aa]ddress already in use
  - Temporary failure in name resolution|Could not resolve host|CERTIFICATE_VERIFY_FAILED|Network is unreachable
  - "(?i:\\binstallation failed\\b|failed to install\\b)|: command not found|is not recognized as an internal or external"
  - No matching distribution found|Unable to locate package
  - Tried to instantiate dummy base class|Kernel is incompatible with all devices
  - Ninja is required|Numpy is not available|Cannot find (a working triton|backend for)|_HOME environment variable is not set
  - doesn't have \w+ built in|requires compiling PyTorch with|may indicate binary incompatibility
  - 'OMP: Error #15:'
  - Failed to load the backend extension|(CUDA|HIP|MUSA) driver initialization failed
  - synStatus[ =](8|9|16|20)\b|Device acquire failed
  - "MUSA error: invalid device function|MUSA driver version is insufficient"
not-implemented:
  - \bNotImplementedError\b
  - (?i:\bnot (currently |yet )?implement(ed)?\b)|has no implementation for the backend
  - does not have a deterministic implementation
  - Could not run '[^']+' with arguments from the '\w+' backend
  - (?i:(is|are) not (currently |yet )?supported (on|for|by|in)\b(?!.{0,200}fall back))
  - (?i:\bunsupported (input |output )?(dtype|data ?type|scalar ?type|device type)\b|\bNYI\b|\bunimplemented\b)
  - (?i:(doesn't|(?<!' object does )\bnot) (currently |yet )?support\b|not (been )?supported yet|has not been supported)
  - (?i:(is|are) not (currently|yet|fully) supported\b(?!.{0,200}fall back)|not supported scalar ?type|types? not supported)
  - "(?i:only (support(s|ed)?|implemented|available) ((on|for) )?(CPU|CUDA)\\b)"
  - "DispatchStub: missing kernel|No available kernel|unable to find an engine to execute"
  - device type .{0,40}must be CPU or CUDA|doesn't handle types other than
  - CNNL_STATUS_NOT_SUPPORTED|not in libopapi\.so
  - synStatus[ =]18\b|MUBLAS_STATUS_NOT_IMPLEMENTED|(?i:muDNN).{0,200}NOT_SUPPORTED
accuracy:
  - (?i:(tensor-likes|scalars|tensors|arrays|items) are not (close|equal|almost equal))
  - (Tensors|Scalars) failed to compare as equal
  - Not equal to tolerance|Mismatched elements|Greatest (absolute|relative) difference
  - Jacobian (computed with forward mode )?mismatch for|While considering the (real|imaginary) part of complex
  - "Value of: \\S{0,100}(?i:close|almost_?equal)"
  - The difference between .{1,500} which exceeds
  - 'assert .{0,200}\b(allclose|isclose|torch\.equal|approx)\(|where False = .{0,200}\b(allclose|isclose|equal)\b'
  - assert .{1,200} == \S{1,40} ± \d
  - "!= \\S+ within \\S+ (places|delta)|not less than or equal to \\d\\S*e-\\d"
  - Difference from float64 is larger with decomposition
  - Reference result was farther|Backward is not reentrant
  - (?i:(exceeds|greater than|larger than|outside|not within) (the )?tolerance)
  - "(?i:accuracy (check )?failed|fail_accuracy|eager_two_runs_differ)|RMSE \\(res-fp64\\)"
timeout:
  - (?i:\btimed out\b|\bran time out\b|deadline exceeded|operation timeout|has timed? ?out)
  - "\\bTimeout(Error|Expired)\\b|Failed: Timeout|\\+{3} Timeout \\+{3}"
  - Too long with no output|exceeded the maximum execution time|DUE TO TIME LIMIT
  - ^Timeout \(\d+:\d\d:\d\d\)!|execution took longer than|Command took >\d+min
  - (?i:\b(socket|wait) timeout\b(?![=_:]))
  - synStatus[ =]42\b
crash:
  - Fatal Python error|Windows fatal exception|Segmentation fault|\(core dumped\)|Bus error|Illegal instruction
  - crashed while running|node down. Not properly terminated
  - "(killed by|terminated with|[Rr]eceived|died with) (signal:? )?<?(Signals\\.)?SIG(SEGV|ABRT|BUS|ILL|FPE|KILL|IOT)"
  - terminate called (after throwing|without)|double free or corruption|stack smashing detected
  - '\b(free|malloc|realloc|munmap_chunk)\(\): (invalid|corrupted|double free|unaligned)|corrupted (size vs|double-linked)'
  - "is killed by signal: |DataLoader worker .{1,100} exited unexpectedly|process pool was terminated abruptly"
  - "\\(SIG(SEGV|ABRT|BUS|ILL|FPE)\\) received|exception: access violation|Abort was called at"
  - Expected (zero exit code|exit code 0) but got -\d+
  - (?i:0xC0000(005|409|374|0FD)\b)|exit(ed with)? code:? (-11|-6|139|134|3221225477|-1073741819)\b
