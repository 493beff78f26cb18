# The built-in back ends, in the same form as a matrix's `backends`.
cpu: {}

xpu:
  mask: ZE_AFFINITY_MASK
  empty_mask_hides: false
  inner_masks:
    ONEAPI_DEVICE_SELECTOR: '(?:(?<=level_zero:)(?<!!level_zero:)|(?<=\*:)(?<!!\*:))\d+(?:,\d+)*(?=;|$)'
  inherit_env:
    - ZE_FLAT_DEVICE_HIERARCHY
    - ZE_ENABLE_PCI_ID_DEVICE_ORDER
    - ONEAPI_DEVICE_SELECTOR
    - LEVEL_ZERO_V1_SDK_PATH # triton finds Level Zero's headers through these two
    - ZE_PATH
  torch_device: xpu
  devices:
    - command: [sycl-ls] # first, since it counts as the mask does. With a selector it prints no ids.
      pattern: '\[(?:ext_oneapi_)?level_zero:gpu(?:(?::|\]\[level_zero:)(?P<value>\d+))?\][^,\n]*, (?P<name>.*?)(?: \d+\.[\d.]+)? \[\d+\.'
    - command: [xpu-smi, discovery, --dump, "1,2"]
      pattern: '(?m)^\d+, *"?(?P<name>[^"\r\n]*)'
      lists: cards
    - command: [clinfo, --list]
      pattern: '(?m)Device #\d+: (?P<name>Intel.*(?:Graphics|GPU|Arc).*?)\s*$'
      lists: tiles
    - os: linux # for a host that leaves all of Intel's user-mode software to the image
      command: [lspci, -d, "8086:"]
      pattern: '(?m)(?:VGA compatible|Display) controller: (?P<name>.*?)(?: \((?:rev|prog-if) .*)?$'
      lists: cards
    - os: windows
      command: &video_controllers
        - powershell
        - -NoProfile
        - -Command
        - Get-CimInstance Win32_VideoController | ForEach-Object { $_.DriverVersion + ' ' + $_.Name }
      pattern: '(?m)^[\d.]+ (?P<name>Intel.*?)\s*$'
      lists: cards
  integrated:
    - 'HD Graphics|Iris(?!.* MAX)|Lake|Integrated Graphics'
    - '^Intel\(R\) (Arc\(TM\) (Pro )?)?Graphics$'
    - 'Arc.* (1\d0[TV]|B3\d0)\b'
    - '(?i)(\[0x|Device )(19|3e|46|4c|59|64|7d|8a|9a|9b|a7|b0|d7|fd)\w\w\b' # PCI ids with no name
  numbering:
    tiles: {'(?i)\(2 Tile\)|Max 1[345]50|(\[0x|Device )0b(69|d[04-8])': 2}
    whole_cards_with: {ZE_FLAT_DEVICE_HIERARCHY: COMPOSITE}
    bus_order_with: {ZE_ENABLE_PCI_ID_DEVICE_ORDER: 1}
  topology:
    - os: linux
      command: [xpu-smi, topology, -m]
      pattern: '(?m)^[ |]*GPU (?P<value>\d+)/\d+(?=.*\bS\b)(?P<links>(?:[ |]+[A-Z]+[\d*]*)+)[ |]*(?P<cpus>\d[\d,-]*)?'
      link: 'XL[\d*]*|MDF'
  driver:
    - os: windows
      command: *video_controllers
      pattern: '(?m)^(?P<value>[\d.]+) Intel'
    - os: linux
      command: [dpkg-query, --show, libze-intel-gpu1, intel-opencl-icd]
      pattern: '(?m)^\S+\s+(?:\d+:)?(?P<value>\d+(?:\.\d+)+)'
    - os: linux
      command: [rpm, -q, intel-level-zero-gpu, intel-level-zero, intel-opencl]
      pattern: '(?m)^intel-[a-z-]+-(?P<value>\d+(?:\.\d+)+)'
    - command: [sycl-ls]
      pattern: '(?m)level_zero:gpu.*\[(?P<value>\d[\d.+]*)\]\s*$'
  fallback:
    on: {PYTORCH_ENABLE_XPU_FALLBACK: 1}
    off: {PYTORCH_ENABLE_XPU_FALLBACK: 0}
  fallback_debug: {PYTORCH_DEBUG_XPU_FALLBACK: 1}
  always_debug_fallback: false # it warns for each call, and some tests count warnings
  fallback_caveat: >-
    xpu names operators only where PYTORCH_DEBUG_XPU_FALLBACK is 1, as `fallback` sets it, and some
    two dozen operators fall back even with `fallback: off`
  errors:
    device-lost:
      - (UR|ZE|PI)_(RESULT_)?ERROR_(DEVICE_LOST|DEVICE_REQUIRES_RESET|DEVICE_NOT_AVAILABLE)
      - Segmentation fault from GPU
      - Unexpected page fault from GPU
      # triton prints the numbers of Level Zero's errors, and its early versions in decimal.
      - 'Triton Error \[ZE\]: (0x7000000[16]|187904819[38])\b'
    out-of-memory:
      - (UR|ZE|PI)_(RESULT_)?ERROR_OUT_OF_(DEVICE_MEMORY|HOST_MEMORY|RESOURCES)
      - CL_(OUT_OF_RESOURCES|OUT_OF_HOST_MEMORY|MEM_OBJECT_ALLOCATION_FAILURE)
      - 'Triton Error \[ZE\]: (0x7000000[23]|187904819[45])\b'
    not-implemented:
      - (UR|ZE|PI)_(RESULT_)?ERROR_UNSUPPORTED_FEATURE
      - could not create a primitive descriptor
      - Required aspect \w+ is not supported on the device
      - 'Triton Error \[ZE\]: (0x78000003|2013265923)\b'
    compile:
      - (UR|ZE|PI)_(RESULT_)?ERROR_(MODULE_BUILD_FAILURE|PROGRAM_BUILD_FAILURE|BUILD_PROGRAM_FAILURE|PROGRAM_LINK_FAILURE|MODULE_LINK_FAILURE)
      - "IGC: Internal Compiler Error"
      # A module whose build went wrong can load without its kernel.
      - 'Triton Error \[ZE\]: (0x7000000[45]|0x780000(0[fF]|11|18)|187904819[67]|20132659(35|37|44))\b'
      - ZE_RESULT_ERROR_INVALID_(KERNEL_NAME|NATIVE_BINARY|MODULE_UNLINKED)
    environment:
      - (UR|ZE)_RESULT_ERROR_(UNINITIALIZED|INSUFFICIENT_PERMISSIONS|DEPENDENCY_UNAVAILABLE)
      - No device of requested type
      - XPU device count is zero
      - could not create an engine
      - 'Triton Error \[ZE\]: (0x700[12]0000|0x7800000[12]|1879113728|1879179264|201326592[12])\b'
  container: {devices: [/dev/dri/*]}

cuda:
  mask: CUDA_VISIBLE_DEVICES
  env: {CUDA_DEVICE_ORDER: PCI_BUS_ID} # the order in which nvidia-smi counts
  torch_device: cuda
  devices:
    - command: &nvidia_smi [nvidia-smi, "--query-gpu=index,name,driver_version", "--format=csv,noheader"]
      pattern: '(?m)^(?P<value>\d+), (?P<name>.*), [\d.]+\s*$'
  topology:
    - os: linux
      command: [nvidia-smi, topo, -m]
      pattern: '(?m)^GPU(?P<value>\d+)(?=.*\bX\b)(?P<links>(?:\t *[A-Z]+\d* *(?=\s))+)\t?(?P<cpus>\d+-[\d,-]+)?'
      link: 'NV\d+'
  driver:
    - command: *nvidia_smi
      pattern: '(?m)^\d+, .*, (?P<value>[\d.]+)\s*$'
  errors:
    device-lost:
      - an illegal (memory access|instruction) was encountered
      - device-side assert triggered
      - unspecified launch failure
      - context is destroyed
      - the launch timed out and was terminated
      - ((CUDA|HIP|MUSA) (driver )?error|Triton Error \[CUDA\]). (misaligned address|hardware stack error|invalid program counter|uncorrectable)
      - (cudaError|hipError|musaError)(IllegalAddress|IllegalInstruction|Assert|LaunchFailure|MisalignedAddress|ECCUncorrectable)
      - CUDA_ERROR_(ILLEGAL_ADDRESS|LAUNCH_FAILED|ASSERT)
      - GPU (has fallen off the bus|is lost)
      - TEST SUITE EARLY TERMINATION due to torch\.\w+\.synchronize
    out-of-memory:
      - CU(BLAS|DNN|SOLVER|SPARSE)_STATUS_ALLOC_FAILED|CUFFT_ALLOC_FAILED
      - cudaErrorMemoryAllocation|CUDA_ERROR_OUT_OF_MEMORY
    not-implemented:
      - CU(BLAS|DNN|SOLVER|SPARSE)_STATUS_NOT_SUPPORTED
      - (CUDA|HIP|MUSA) (driver )?error. operation not supported
    compile:
      - "nvrtc: error|nvcc fatal|ptxas (fatal|.*; error)"
      - a PTX JIT compilation failed
    environment:
      - CUDA driver version is insufficient
      - (Found no NVIDIA driver|NVIDIA driver on your system is too old)
      - no kernel image is available for execution
      - Driver/library version mismatch
      - no (CUDA|ROCm|MUSA)-capable device is detected
      - device kernel image is invalid|PTX was compiled with an unsupported toolchain
  container: {gpus: true}

rocm:
  mask: HIP_VISIBLE_DEVICES
  outer_mask: ROCR_VISIBLE_DEVICES
  torch_device: cuda
  devices:
    - command: [amd-smi, static, --asic]
      pattern: '(?m)^GPU: (?P<value>\d+)\s+ASIC:\s+MARKET_NAME: (?P<name>.*?)\s*$'
    - command: [rocm-smi, --showproductname, --csv]
      pattern: '(?m)^card(?P<value>\d+),(?P<name>[^,\r\n]*)'
  driver:
    - command: [amd-smi, static, --driver]
      pattern: '(?m)^ +VERSION: (?P<value>\d\S*)'
    - command: [rocm-smi, --showdriverversion]
      pattern: 'Driver version: *(?P<value>\d\S*)'
  errors:
    device-lost:
      - HW Exception by GPU
      - Memory access fault by GPU
      - HSA_STATUS_ERROR_(MEMORY_APERTURE_VIOLATION|MEMORY_FAULT|EXCEPTION|ILLEGAL_INSTRUCTION)
      - 'Triton Error \[HIP\]: +Code: (214|70[02]|71[09])\b'
    out-of-memory:
      - hipErrorOutOfMemory|HSA_STATUS_ERROR_OUT_OF_RESOURCES|HIPBLAS_STATUS_ALLOC_FAILED
      - 'Triton Error \[HIP\]: +Code: 2\b'
    not-implemented:
      - HIPBLAS_STATUS_NOT_SUPPORTED|miopenStatusNotImplemented
    compile:
      - HIPRTC_ERROR_COMPILATION
      - 'MIOpen(\(\w+\))?: Error \[(Compile|Build\w*)\]'
      - 'Triton Error \[HIP\]: +Code: 218\b'
    environment:
      - "hipErrorNoBinaryForGpu|HIP error: invalid device function"
      - 'Triton Error \[HIP\]: +Code: (35|98|100|20[09])\b'
  container: {devices: [/dev/kfd, /dev/dri/*]}

mps:
  torch_device: mps
  devices:
    - os: macos
      command: [system_profiler, SPDisplaysDataType]
      pattern: '(?m)Chipset Model: (?P<name>.*?)\s*$'
  driver:
    - os: macos
      command: [sw_vers, -productVersion]
  fallback:
    on: {PYTORCH_ENABLE_MPS_FALLBACK: 1}
    off: {PYTORCH_ENABLE_MPS_FALLBACK: 0}
  fallback_caveat: mps names only the first operator that falls back in each process
  errors:
    device-lost:
      - kIO(GPU|Accel)CommandBufferCallbackError(?!OutOfMemory)
      - '\(0000000e:Internal Error\)|\(IOAF code (?!8\))\d+\)'
      # Its first line says nothing alone: the reason, some lines below, may be a lack of memory.
      - command buffer exited with error status\.\s*\n(?!(?s:.{0,400})Insufficient Memory)
      - Execution of the command buffer was aborted(?!.{0,200}Insufficient Memory)
    out-of-memory:
      - kIO(GPU|Accel)CommandBufferCallbackErrorOutOfMemory|Insufficient Memory \(
    not-implemented:
      - MPS framework doesn't support|not supported (at|on) (the )?MPS
    compile:
      - (?i:Failed to (created?|compile) (\w+ )?((Metal|indexing) library|pipeline state|function state object))
      - 'MPSGraphUtilities\.mm":\d+:\d+\)\): error: '
    environment:
      - MPS backend is supported on (?i:macOS)
    crash:
      - "(MPS|MTL|Metal).{0,200}: failed assertion [`']"

npu:
  mask: ASCEND_RT_VISIBLE_DEVICES
  torch_device: npu
  devices:
    # The mask takes the third column, the logic id. The table of a 950 has none, so its rows are counted.
    - command: [npu-smi, info, -m]
      pattern: '(?m)^\s*\d+ +\d+ +(?:(?P<value>\d+) +(?:\d+ +)?(?!Ascend ?950)|\d+ +\d+ +)(?P<name>Ascend.*?)\s*$'
    - os: linux # a node has the physical id, but the mask counts from 0
      command: [ls, /dev]
      pattern: '(?m)^davinci\d+$'
  driver:
    - os: linux
      command: [cat, /usr/local/Ascend/driver/version.info]
      pattern: '(?m)^(?:package_version|Version)=(?P<value>\d\S*)'
    - command: [npu-smi, info]
      pattern: 'Version: (?P<value>\d\S*)'
  fallback:
    on: {TORCH_NPU_FALLBACK_CPU_DISABLE: 0}
    off: {TORCH_NPU_FALLBACK_CPU_DISABLE: 1}
  fallback_messages:
    - "NPU interface does not support operator '(\\w+::[\\w.]*\\w)', the operator will fall back"
  fallback_caveat: >-
    npu names each operator only once in each process, and a torch_npu from before August 2026
    falls back even with `fallback: off`
  errors:
    device-lost:
      - (?i:\b(aicore|aicpu|aivec|vector core|fftsplus( \w+)?) (trap )?(exception|timeout)\b|AI Core Error|\bUCE ERROR)
      - (?i:(aicore|aicpu|vector core) execution (is abnormal|time[sd] out)|exception of (fftsplus )?(aicore|aivec\w*|aicpu) error)
      - (?i:HBM MULTI.BIT ECC ERROR)|SUSPECT (MEM|REMOTE) ERROR|(HCCS|UB) LINK ERROR
      - (?i:code|result|ret|error)( is)?[ :=]{1,3}(50701[013-8]|50703[4-6]|50704[2-59]|50705[03-7]|507901)\b
    out-of-memory:
      - (?i:code|result|ret|error)( is)?[ :=]{1,3}(20700[15]|207018)\b|\bEL0004\b|Failed to apply for memory
    compile:
      - \bE40021\b|(?i:Failed to (pre-?)?compile op\b)|MLIRCompilationError
    environment:
      - (?i:code|result|ret|error|failed)( is)?[ :=]{1,3}(100039|107001|148049|20700[46]|507008|507033|561107|561112)\b
      - AclSetCompileopt\(.{0,200}error code is 500001|\bEC0010\b|Op \w+ does not has any binary
    not-implemented:
      - (?i:code|result|ret|error)( is)?[ :=]{1,3}(100024|100026|20000[16]|207000|561003)\b|\bEZ300[23]\b
      - No supported Ops kernel and engine|Cannot find bin(ary)? (of|for) op|but CPU fallback is disabled
    timeout:
      - (?i:code|result|ret|error)( is)?[ :=]{1,3}(107019|107020|50704[678])\b|\bEI000[26]\b
  container:
    devices: [/dev/davinci*, /dev/devmm_svm, /dev/hisi_hdc, /usr/local/Ascend/driver, /usr/local/dcmi]
