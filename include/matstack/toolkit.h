// Arrays, sparse matrices and files for C++ programs, with all of matstack.h. Link
// matstack::toolkit. A function runs on the device of its arrays. Tiled matrices need
// toolkit/tiled.h as well.
#pragma once

#include "matstack/matstack.h"
#include "matstack/toolkit/all_reduce.h"
#include "matstack/toolkit/convolution.h"
#include "matstack/toolkit/elementwise.h"
#include "matstack/toolkit/files.h"
#include "matstack/toolkit/indexing.h"
#include "matstack/toolkit/making.h"
#include "matstack/toolkit/number.h"
#include "matstack/toolkit/printing.h"
#include "matstack/toolkit/random.h"
#include "matstack/toolkit/reductions.h"
#include "matstack/toolkit/scans.h"
#include "matstack/toolkit/shaping.h"
#include "matstack/toolkit/sparse.h"
