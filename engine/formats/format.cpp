#include "engine/formats/format.h"

#include "engine/core/text.h"

namespace ql {

uint64_t Weight::storedBytes() const {
    uint64_t bytes = 0;
    for (const StoredTensor* part : parts)
        bytes += part->byteSize;
    return bytes;
}

const StoredTensor* Claims::findFree(std::string_view layer, std::string_view suffix) const {
    const StoredTensor* tensor = m_checkpoint.find(concat(layer, ".", suffix));
    return tensor != nullptr && isFree(*tensor) ? tensor : nullptr;
}

void Claims::add(std::string name, const std::vector<const StoredTensor*>& parts,
                 const std::function<void(Weight&)>& describe) {
    constexpr int64_t kMaxCols = 1 << 22;
    Weight& weight = m_weights.emplace_back();
    weight.name = std::move(name);
    for (const StoredTensor* part : parts) {
        if (part == nullptr)
            continue;
        m_taken[indexOf(*part)] = true;
        weight.parts.push_back(part);
        if (!weight.problem)
            weight.problem = part->problem;
    }
    if (weight.problem)
        return;
    try {
        describe(weight);
        if (weight.shape && matrixExtent(*weight.shape).cols > kMaxCols) {
            throw weight.parts.front()->error(concat("its rows are longer than the limit of ", kMaxCols, " weights"),
                                              Error::Kind::Unsupported);
        }
    } catch (const Error& error) {
        weight.problem = error;
    }
}

std::vector<Weight> claimWeights(const Checkpoint& checkpoint) {
    Claims claims(checkpoint);
    for (const auto claim : {
             claimGgml,
             claimGptq,
             claimMxfp4Banks,
             claimUndecoded, // after every decoder, and before bare codes could pass for plain weights
             claimPlain,
         })
        claim(claims);
    return claims.takeWeights();
}

} // namespace ql
