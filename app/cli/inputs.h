#pragma once

#include "app/cli/arguments.h"
#include "engine/run/input.h"
#include "engine/run/run.h"

namespace ql {

/// What a command reads: one model, a reference and its candidates, or files of results.
class Inputs {
public:
    /// What a command takes besides a reference with its candidates.
    enum class Takes : uint8_t { NothingElse, OneModelOrResults };

    /// Throws Error if one does not open, or if an output would replace one.
    Inputs(const Arguments& arguments, const std::vector<std::filesystem::path>& paths, Takes takes);

    [[nodiscard]] const std::vector<ModelPtr>& models() const { return m_request.models; }
    [[nodiscard]] const Extras& extras() const { return m_request.extras; }
    [[nodiscard]] const InputFiles& files() const { return m_files; }
    /// For `plan`: what a report or an export among the paths holds.
    [[nodiscard]] const std::optional<SavedPlan>& plan() const { return m_plan; }
    /// For `check`, which goes on without them: the candidates that do not open.
    [[nodiscard]] const std::vector<std::pair<std::filesystem::path, Error>>& unopened() const { return m_unopened; }
    [[nodiscard]] size_t candidateCount() const { return m_order.size(); }

    /// With its findings, any output error that was asked for, and the candidates in the order of the paths.
    [[nodiscard]] Report report(Depth depth);
    /// That of the last report(); null if no model is open.
    [[nodiscard]] const Comparison* comparison() const { return m_run ? m_run->comparison().get() : nullptr; }
    /// Lets go of the models, which can take as much memory as the outputs that follow.
    void close();

private:
    /// Adds a plan, or candidates. Throws Error.
    void add(const std::filesystem::path& path, Command command);
    void addCandidates(const Input& input, const std::filesystem::path& path);

    RunRequest m_request;
    std::optional<ScoringRequest> m_scoring;
    bool m_measuresHarm;
    std::optional<double> m_maxKl;
    bool m_isCheck;
    std::vector<FindingCode> m_waived;
    std::optional<SavedPlan> m_plan;
    std::vector<std::pair<std::filesystem::path, Error>> m_unopened;
    InputFiles m_files;
    std::vector<size_t> m_order;
    std::unique_ptr<Run> m_run;
};

} // namespace ql
