// Which calls matstack is quicker at.
#pragma once

#include "workload.h"

namespace matstack::python::accelerate {

/// Gives `taken`, or else why the library is quicker. It looks at no values.
Verdict judge(Library library, const Workload& workload);

/// For tests: every workload that has any elements is then taken.
void take_everything(bool everything);

}  // namespace matstack::python::accelerate
