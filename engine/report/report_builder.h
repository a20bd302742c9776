#pragma once

#include "engine/report/report.h"

#include <mutex>

namespace ql {

/// A report while it fills. Any thread may add to it or take a snapshot.
class ReportBuilder {
public:
    explicit ReportBuilder(Report outline) : m_report(std::move(outline)) {}

    [[nodiscard]] RecordPtr record(TensorId tensor) const {
        const std::scoped_lock lock(m_mutex);
        return m_report.tensors.at(tensor);
    }

    void replace(TensorId tensor, TensorRecord record) {
        RecordPtr shared = std::make_shared<TensorRecord>(std::move(record));
        const std::scoped_lock lock(m_mutex);
        m_report.tensors.at(tensor).swap(shared);
    }

    void replaceAll(Report report) {
        const std::scoped_lock lock(m_mutex);
        std::swap(m_report, report);
    }

    /// In place of those of the first `candidates`, which are the ones whose weights are at hand.
    void setOutputErrors(const std::vector<std::pair<CandidateId, OutputError>>& outputs, size_t candidates) {
        const std::scoped_lock lock(m_mutex);
        for (size_t candidate = 0; candidate < candidates; ++candidate)
            m_report.candidates.at(candidate).output = {};
        for (const auto& [candidate, output] : outputs)
            m_report.candidates.at(candidate).output = output;
    }

    /// One for each of the first candidates.
    void setAudits(const std::vector<std::shared_ptr<const Audit>>& audits) {
        const std::scoped_lock lock(m_mutex);
        for (size_t candidate = 0; candidate < audits.size(); ++candidate)
            m_report.candidates.at(candidate).audit = audits[candidate];
    }

    void setFindings(std::vector<Finding> findings) {
        const std::scoped_lock lock(m_mutex);
        m_report.findings = std::move(findings);
    }

    [[nodiscard]] Report snapshot() const {
        const std::scoped_lock lock(m_mutex);
        return m_report;
    }

private:
    mutable std::mutex m_mutex;
    Report m_report;
};

} // namespace ql
