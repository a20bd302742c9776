#pragma once

#include "engine/containers/model_config.h"
#include "engine/formats/step.h"
#include "engine/matrix/gathered.h"

// The named ways in which converters fuse, reorder and change tensors. resources/pairing/architectures.json selects
// them.
namespace ql {

/// The numbers of an architecture that layouts depend on; 0 where the config has none.
struct Sizes {
    explicit Sizes(const ModelConfig& config);

    int64_t heads;
    int64_t keyHeads;
    int64_t rotaryRows;      ///< of a head, if the model has multimodal positions
    int64_t latentValueRows; ///< of a head of DeepSeek's kv_b_proj
    int64_t linearKeyHeads;
    int64_t linearKeyRows; ///< of a head
    int64_t linearValueHeads;
    int64_t mainBlocks; ///< without those that predict further tokens
};

/// The largest number in the value of a key that ends with `suffix`; 0 if there is none.
int64_t sizeIn(const ModelConfig& config, std::string_view suffix);

/// The rows of a fused tensor as runs of its parts; `source` counts the parts. Empty if the sizes do not fit `rows`.
std::vector<RowRun> splitRows(std::string_view split, int64_t rows, const Sizes& sizes);

/// For each row of a GGUF tensor, the row that it had before. Empty if the sizes do not fit `rows`.
std::vector<int64_t> orderRows(Step::Kind order, int64_t rows, const Sizes& sizes);

constexpr bool isRotaryOrder(Step::Kind order) {
    return order == Step::Kind::QueryRotaryOrder || order == Step::Kind::KeyRotaryOrder;
}

struct ValueChange {
    float (*apply)(float);
    float (*undo)(float);
};
ValueChange valueChangeOf(Step::Kind change);

} // namespace ql
