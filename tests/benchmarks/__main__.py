"""Time pdcluster beside its peers, with equal threads, and check that the answers agree."""

import argparse
import importlib
import os
import platform
import subprocess
import sys
from pathlib import Path

SUITES = sorted(file.stem[6:] for file in Path(__file__).parent.glob("bench_*.py"))
THREAD_VARIABLES = ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "NUMBA_NUM", "POLARS_MAX")
# Most users have no AVX-512, so by default neither side may use it.
AVX2_ONLY = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+lzcnt,+popcnt,+f16c",
    "OPENBLAS_CORETYPE": "Haswell",
    "FAISS_OPT_LEVEL": "avx2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
}


def cases_of(suite):
    module = importlib.import_module(f"tests.benchmarks.bench_{suite}")
    return {f"{suite}.{name[5:]}": run for name, run in vars(module).items() if name[:5] == "case_"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"suites ({', '.join(SUITES)}) or suite.case")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--native", action="store_true", help="allow vectors wider than AVX2")
    parser.add_argument("--list", action="store_true", help="name the cases and stop")
    parser.add_argument("--here", action="store_true", help="run the cases in this process")
    options = parser.parse_args()
    os.environ.update({f"{name}_THREADS": str(options.threads) for name in THREAD_VARIABLES})
    if platform.machine() == "x86_64" and not options.native:
        os.environ.update(AVX2_ONLY)
    cases = {
        case: run
        for name in options.names or SUITES
        for case, run in cases_of(name.split(".")[0]).items()
        if name in (case, case.split(".")[0])
    }
    if not cases:
        parser.error(f"no case is called {options.names}; see --list")
    failed = []
    for case, run in cases.items():
        if options.here:
            run()
            continue
        print(f"# {case}", flush=True)
        # A process for each case keeps one peer's memory and threads out of the next case.
        command = [
            sys.executable,
            "-m",
            __package__,
            "--here",
            f"--threads={options.threads}",
            *(["--native"] if options.native else []),
            case,
        ]
        if not options.list and subprocess.run(command).returncode:
            failed.append(case)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
