// The untyped part of Weft. A target that links weft::engine compiles this with its own flags.
#ifdef WEFT_EXTERN_ENGINE
#include <tensor/storage/engine.hpp>

namespace weft::inline WEFT_TARGET::detail {
WEFT_ENGINE_FUNCTIONS(WEFT_COMPILED_HERE);
}
#endif
