// Dense linear algebra for stacks of matrices. This header brings in the core. Ragged batches, the
// toolkit, device code and the views of other libraries' arrays have headers of their own.
#pragma once

#include "matstack/config.h"
#include "matstack/context.h"
#include "matstack/error.h"
#include "matstack/fuse.h"
#include "matstack/linalg.h"
#include "matstack/result.h"
#include "matstack/tensor.h"
#include "matstack/types.h"
#include "matstack/view.h"
