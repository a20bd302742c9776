#include "engine/formats/format.h"

// Each format has a file of its own, and a line here. The first to claim a tensor has it.
#define QL_FORMATS(FORMAT)                                                                                             \
    FORMAT(claimLora)                                                                                                  \
    FORMAT(claimGgml)                                                                                                  \
    FORMAT(claimTrellisManifest)                                                                                       \
    FORMAT(claimComfy)                                                                                                 \
    FORMAT(claimExl3)                                                                                                  \
    FORMAT(claimAwq)                                                                                                   \
    FORMAT(claimGptq)                                                                                                  \
    FORMAT(claimCompressedTensors)                                                                                     \
    FORMAT(claimBitsandbytes)                                                                                          \
    FORMAT(claimMlx)                                                                                                   \
    FORMAT(claimModelOpt)                                                                                              \
    FORMAT(claimMxfp4Banks)                                                                                            \
    FORMAT(claimScaledBytes)                                                                                           \
    FORMAT(claimUndecoded) /* after every decoder, and before bare codes could pass for plain weights */               \
    FORMAT(claimPlain)

namespace ql {

#define QL_DECLARE(claim) void claim(Claims& claims);
QL_FORMATS(QL_DECLARE)

Claimed claimWeights(const Checkpoint& checkpoint) {
    Claims claims(checkpoint);
#define QL_CALL(claim) claim(claims);
    QL_FORMATS(QL_CALL)
    return claims.take();
}

} // namespace ql
