// Tensors that no format wants hold their own values.

#include "engine/formats/claims.h"

namespace ql {

void claimPlain(Claims& claims) {
    for (const StoredTensor& tensor : claims.checkpoint().tensors) {
        if (claims.isFree(tensor))
            claims.add(tensor.name, {&tensor}, &Weight::bePlain);
    }
}

} // namespace ql
