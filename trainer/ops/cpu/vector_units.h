#pragma once

// Compiles a function for several vector units, of which the processor's widest is taken.
#ifdef __x86_64__
#define FOR_EACH_VECTOR_UNIT __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define FOR_EACH_VECTOR_UNIT
#endif
