#pragma once

// Compiles a function for several instruction sets, of which the best that the processor has is used.
#ifdef __x86_64__
#define REELSMITH_TARGET_CLONES __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define REELSMITH_TARGET_CLONES
#endif
