# File formats. Paths are relative to src/toolkit/.
