// Comes before every file here. The kernels compile many times faster as plain calls.
#pragma once

#include "kernels/portable.h"

#undef MATSTACK_INLINE
#define MATSTACK_INLINE inline
