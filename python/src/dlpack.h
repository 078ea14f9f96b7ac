// Reads an array's address and layout through DLPack's C exchange table, which waits for no stream.
#pragma once

#include <optional>

#include "handle.h"

namespace matstack::python {

struct DlpackTable;

/// Null unless the array type has a table of a version that we know.
const DlpackTable* find_dlpack_table(nb::handle type);
/// `object` must be of the table's type. Nothing unless it has memory, on the CPU or on CUDA, and a
/// type and rank that the core has. DLPack knows nothing of lazy views or gradients.
std::optional<Handle> borrow_dlpack(const DlpackTable& table, nb::handle object);

}  // namespace matstack::python
