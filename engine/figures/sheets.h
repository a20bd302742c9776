#pragma once

#include "engine/report/report.h"

namespace ql {

/// Where tensors go on one heatmap.
struct Sheet {
    enum class Rows : uint8_t { Kinds, Experts, Tensors };

    Rows rows = Rows::Kinds;
    std::string title;
    std::vector<std::string> rowLabels;
    std::vector<int> blocks;                  ///< a column each; a sheet of single tensors has one column and no blocks
    std::vector<std::vector<TensorId>> cells; ///< row-major

    [[nodiscard]] size_t columns() const { return std::max<size_t>(blocks.size(), 1); }
};

/// Block by kind for each stack, largest first, with block by expert after a stack that has experts; then the tensors
/// outside the blocks. Without `withVectors`, norms and biases appear only if something is wrong with them.
/// `withEveryBlock` gives a column even to blocks that have no tensor.
std::vector<Sheet> layOutSheets(const Report& report, bool withVectors, bool withEveryBlock = false);

} // namespace ql
