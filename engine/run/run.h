#pragma once

#include "engine/analysis/analysis.h"
#include "engine/analysis/report_cache.h"
#include "engine/run/harm_run.h"
#include "engine/run/scoring.h"

namespace ql {

struct RunRequest {
    /// Of several, the first is the reference. With none, the report is made of `extras.stored` alone.
    std::vector<ModelPtr> models;
    Extras extras;
    AnalysisOptions options;
    Depth depth = Depth::Weights;
    bool usesCache = true;
};

enum class Ending : uint8_t { Finished, FromCache, Cancelled, Failed };

/// The way from open inputs to a report with its findings, for the command line and the window alike. While one thread
/// is in execute(), any other may call what is const, and prioritize().
class Run {
public:
    /// Pairs the models, and reads no weights. Throws Error.
    explicit Run(RunRequest request);

    /// Null if no model is open.
    [[nodiscard]] const ComparisonPtr& comparison() const { return m_comparison; }
    /// What is known so far. Its findings are those of the last updateFindings().
    [[nodiscard]] Report snapshot() const { return m_report->snapshot(); }
    [[nodiscard]] RecordPtr record(TensorId tensor) const { return m_report->record(tensor); }
    [[nodiscard]] Progress progress() const { return m_analysis ? m_analysis->progress() : Progress(); }
    /// Makes `tensor` the next to start.
    void prioritize(TensorId tensor);

    /// Audits the models, takes the results from the cache or measures what is left, and then finds what is wrong. It
    /// may be called again after it was cancelled or has thrown.
    Ending execute(const std::stop_token& stop = {});
    /// For after execute(). Also updates the findings.
    void setOutputErrors(const Scoring::Results& results);
    /// For after execute(). A candidate that has none in `harms` loses those that it had.
    void setHarms(const std::vector<std::optional<TensorHarms>>& harms);
    void updateFindings();
    /// Puts what a finished run found in the weights into the cache.
    void keep() const;

private:
    /// Returns false if it was cancelled.
    bool audit(const std::stop_token& stop);

    ComparisonPtr m_comparison;
    int m_threads;
    std::vector<std::shared_ptr<const Audit>> m_audits; ///< of the candidates whose files are at hand, once it has them
    std::optional<ReportCache> m_cache;
    std::unique_ptr<ReportBuilder> m_report;
    std::unique_ptr<Analysis> m_analysis; ///< null if no weights are to be read
};

} // namespace ql
