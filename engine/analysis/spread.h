#pragma once

#include "engine/analysis/distribution.h"

namespace ql {

/// The distributions of one job: of the reference, and of each candidate and its error.
/// Side 0 is the reference. Copies count parts of a pass, and merge in any order.
class Spread {
public:
    Spread(size_t candidates, int64_t count, int bins, int passes);

    /// `reference` is ignored for side 0. `scratch` has room for the values.
    void add(size_t side, std::span<const float> values, const float* reference, float* scratch);
    void merge(const Spread& other);
    void endPass();
    /// Skips the work on an error that is known to be zero throughout.
    void markExact(size_t side) { m_sides[side].errors.reset(); }

    [[nodiscard]] bool isDone() const;
    void writeTo(size_t side, Entry& entry) const;

private:
    struct Side {
        Distribution values;
        std::optional<Distribution> errors;
    };

    std::vector<Side> m_sides;
};

} // namespace ql
