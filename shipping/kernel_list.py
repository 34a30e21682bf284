"""`make kernel-list`: records the kernels that `compile_ahead` uses, for compiling in parallel."""

import keeneye
from keeneye.jit.compile_pool import KERNEL_LIST
from keeneye.jit.kernel_list import list_of_used_kernels

if __name__ == "__main__":
    keeneye.compile_ahead()
    KERNEL_LIST.write_text(list_of_used_kernels(), "utf-8", newline="\n")
