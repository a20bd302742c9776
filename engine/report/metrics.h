#pragma once

#include "engine/report/report.h"

#include <span>

namespace ql {

/// What metrics are formulas over: one entry, or any group of entries added up.
struct Totals {
    size_t tensors = 0;
    Sums sums;
    /// Percentiles do not add up; a group has those of its worst member.
    std::optional<Percentiles> absErrorPercentiles;
    Delta delta;
    std::optional<Harm> harm;
    /// Those of an imported entry; null for a group.
    const std::vector<std::pair<std::string, double>>* stated = nullptr;
    uint64_t storedBytes = 0;
    int64_t storedWeights = 0;
    int64_t quantizedWeights = 0;
    uint64_t codes = 0;
    uint64_t endpointCodes = 0;
    uint64_t saturatedCodes = 0;

    Totals() = default;
    explicit Totals(const Entry& entry, bool withCodes = true) { add(entry, withCodes); }
    /// Counting codes is most of the work, and few metrics need it.
    void add(const Entry& entry, bool withCodes = true);
    [[nodiscard]] bool isExact() const { return sums.count > 0 && sums.maxAbsError == 0 && sums.nonFiniteErrors == 0; }
};

struct Metric {
    enum class Scale : uint8_t { Linear, Log, Signed };
    enum class Worse : uint8_t { WhenHigher, WhenLower, WhenFarFromOne };
    enum class Measures : uint8_t { Error, Energy, Codes, Size, Adapter };
    enum class Notation : uint8_t { General, Decibels, Bytes, Bits, NearOne };

    /// How it is shown, where that is not the usual way.
    struct Display {
        Notation notation = Notation::General;
        std::string_view shortTitle; ///< for a narrow column
        std::string_view listTitle;  ///< over a list of the tensors that are worst by it
        bool needsImportance = false;
        bool needsHarm = false;
        /// A raw sum, for scripts that add tensors up. It says little on a map, and so the window does not offer it
        /// there.
        bool isRawSum = false;
    };

    std::string_view id; ///< the CSV column
    std::string_view title;
    std::string_view unit;
    std::string_view definition;
    Measures measures;
    Scale scale;
    Worse worse;
    /// Called only when the totals hold what `measures` needs.
    std::optional<double> (*formula)(const Totals&);
    Display display;

    /// Nothing where there is no data; NaN where a weight's error is not finite.
    [[nodiscard]] std::optional<double> of(const Totals& totals) const;
    [[nodiscard]] std::optional<double> of(const Entry& entry) const {
        return of(Totals(entry, measures == Measures::Codes));
    }
    /// Orders values from best to worst. NaN is worst of all.
    [[nodiscard]] double badness(double value) const;
    [[nodiscard]] std::string titleWithUnit() const;
    /// For people: rounded, with its unit.
    [[nodiscard]] std::string text(double value) const;
};

/// The one table behind the CSV, the window and the plots.
std::span<const Metric> allMetrics();
const Metric* findMetric(std::string_view id);
/// For ids that are known to exist.
const Metric& metric(std::string_view id);
/// False if the report is of a kind that never holds it.
bool offers(const Report& report, const Metric& metric);
/// Those that are worth a map, and that some tensor of `candidates` has or is about to get.
std::vector<const Metric*> metricsWithData(const Report& report, std::span<const CandidateId> candidates);
/// The SNR with each input weighted by its importance; nothing without an importance matrix.
std::optional<double> weightedSnrDb(const Totals& totals);
/// What to show of a report that has no reference.
const Metric& usualMetricAlone(const Report& report);
inline const Metric& defaultMetric() {
    return metric("snr_db");
}
/// What tells best which tensors are worst: harm, once it is measured.
inline const Metric& rankingMetric(const Report& report) {
    return report.hasHarm() ? metric("harm") : defaultMetric();
}

} // namespace ql
