#pragma once

#include "app/cli/arguments.h"

namespace ql {

/// What a command reads: one model, a reference and its candidates, or files of results.
class Inputs {
public:
    /// Throws Error if one does not open, or if an output would replace one.
    Inputs(const Arguments& arguments, const std::vector<std::filesystem::path>& paths);

    /// Null if no path is a model.
    [[nodiscard]] const ComparisonPtr& comparison() const { return m_comparison; }
    /// Before any weight is read. The candidates are in the order of the paths.
    [[nodiscard]] Report outline() const { return inOrder(m_outline, m_order); }
    /// Reads the weights, or the cache, and lets go of the models.
    [[nodiscard]] Report measured() &&;

private:
    void importAll(const std::vector<std::filesystem::path>& paths);
    void pairAll(const std::vector<std::filesystem::path>& paths);

    const Arguments& m_arguments;
    ComparisonPtr m_comparison;
    Report m_outline;
    std::vector<size_t> m_order;
};

} // namespace ql
