#include "matstack/toolkit/printing.h"
