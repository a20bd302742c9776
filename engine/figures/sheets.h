#pragma once

#include "engine/report/report.h"

#include <span>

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

/// All that the layout needs of one tensor, in one cache line.
struct Spot {
    Spot() = default;
    /// `where` must outlive it.
    Spot(const NameParts& where, std::string_view subsystem);

    const NameParts* place = nullptr;
    size_t kindKey = 0; ///< a hash of its stack and kind
    int64_t weights = 1;
    int block = 0;
    int expert = -1;
    bool comesEarly = false;
    bool isMatrix = true;
    bool isWanted = true; ///< a kind is shown if any of its tensors is
    bool isLeftOut = false;
};

/// Block by kind for each stack, largest first, with block by expert after a stack that has experts; then the tensors
/// outside the blocks. `withEveryBlock` gives a column even to blocks that have no tensor.
std::vector<Sheet> layOutSheets(std::span<const Spot> spots, bool withEveryBlock);
/// For the tensors that are listed for `candidates`.
std::vector<Sheet> layOutSheets(const Report& report, std::span<const CandidateId> candidates, bool withVectors);

/// False for a tensor that only some other candidate has.
bool concerns(const TensorRecord& record, std::span<const CandidateId> candidates);
/// Norms and biases are not, unless something is wrong with them in one of `candidates`.
bool deservesAPlace(const TensorRecord& record, std::span<const CandidateId> candidates);

} // namespace ql
