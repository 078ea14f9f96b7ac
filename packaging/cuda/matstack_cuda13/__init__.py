"""The CUDA back end of matstack, which finds and loads the library in this folder."""
