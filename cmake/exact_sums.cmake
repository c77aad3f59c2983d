# Intel's compiler reorders sums unless told not to, and Graft promises the same bits in every run.
target_compile_options(graft_seam INTERFACE $<$<COMPILE_LANG_AND_ID:CXX,Intel,IntelLLVM>:-fp-model=precise>)
