#include "app/cli/inputs.h"

#include "app/cli/output_files.h"
#include "app/cli/terminal.h"
#include "engine/core/text.h"
#include "engine/findings/findings.h"
#include "engine/pairing/adapter.h"

#include <algorithm>

namespace ql {
namespace {

namespace fs = std::filesystem;

void checkIsModelOrResults(const Input& input, const fs::path& path) {
    if (std::holds_alternative<ImportancePtr>(input))
        throw Error(path.string(), "is an importance matrix, not a model; give it with --imatrix");
    if (std::holds_alternative<SavedPlan>(input))
        throw Error(path.string(), "is a plan, not a model; open it with `quantloupe plan REFERENCE FILE`");
}

/// The models in a folder, leaving out the reference and any link to the reference.
std::vector<ModelPtr> modelsBeside(const Model& reference, const SeveralModels& several) {
    std::vector<ModelPtr> models;
    for (const fs::path& path : several.paths()) {
        auto model = std::make_shared<Model>(path);
        std::error_code ignored;
        if (!fs::equivalent(model->checkpoint().files.front()->path, reference.checkpoint().files.front()->path,
                            ignored))
            models.push_back(std::move(model));
    }
    return models;
}

/// Output error and harm from the request to the results. What rules it out for all candidates becomes the result of
/// each, so that their weight error is still measured.
class ScoringStep {
public:
    /// Throws TooManyTokens.
    ScoringStep(const ComparisonPtr& comparison, const ScoringRequest& request, bool measuresHarm) {
        try {
            m_scoring.emplace(*comparison, request);
            if (measuresHarm)
                m_harm.emplace(m_scoring->reference(), comparison, false);
        } catch (const TooManyTokens&) {
            throw;
        } catch (const Error& error) {
            for (const CandidateId candidate : IdRange<CandidateId>(comparison->candidates().size()))
                m_refusals.emplace_back(candidate, OutputError::notMeasured(error.problem()));
        }
    }

    void addResultsTo(Run& run) {
        run.setOutputErrors(m_scoring ? outputErrors(*m_scoring) : m_refusals);
        if (!m_harm)
            return;
        try {
            const ProgressLine progress([&] { return "Measuring harm: " + m_harm->progress().text(); });
            m_harm->run();
        } catch (const Error& error) {
            printProblem(concat("harm was not measured: ", error.problem().ownedBy(Problem::Owner::Reference).text()));
        }
        run.setHarms(m_harm->harms());
    }

private:
    static Scoring::Results outputErrors(Scoring& scoring) {
        const ProgressLine progress([&] { return "Running the models: " + scoring.progress().text(); });
        scoring.run();
        return scoring.results();
    }

    std::optional<Scoring> m_scoring;
    std::optional<HarmRun> m_harm;
    Scoring::Results m_refusals;
};

} // namespace

Inputs::Inputs(const Arguments& arguments, const std::vector<fs::path>& paths, Takes takes)
    : m_request{.extras = {.only = arguments.only, .share = arguments.part},
                .options = arguments.analysis,
                .usesCache = arguments.usesCache},
      m_scoring(arguments.scoring), m_measuresHarm(arguments.measuresHarm), m_maxKl(arguments.maxKl),
      m_isCheck(arguments.command == Command::Check), m_waived(arguments.waived) {
    constexpr std::string_view kNoModel = "is not a model; reports by themselves open with `quantloupe inspect`";
    Extras& extras = m_request.extras;
    const Input first = openInput(paths.front());
    checkIsModelOrResults(first, paths.front());
    if (const auto* several = std::get_if<SeveralModels>(&first))
        throw *several;
    if (const auto* model = std::get_if<ModelPtr>(&first))
        m_request.models = {*model};
    else if (takes == Takes::NothingElse)
        throw Error(paths.front().string(), kNoModel);
    else
        extras.stored = std::get<Results>(first);

    // The run puts the models before the results.
    std::vector<bool> isStored(extras.stored.size(), true);
    for (const fs::path& path : std::span(paths).subspan(1)) {
        const size_t storedBefore = extras.stored.size();
        try {
            add(path, arguments.command);
        } catch (const Error& error) {
            const size_t candidatePaths = paths.size() - 1;
            const bool noneOpens = m_unopened.size() + 1 == candidatePaths;
            if (!m_isCheck || noneOpens)
                throw;
            m_unopened.emplace_back(path, error);
        }
        isStored.resize(std::max<size_t>(models().size(), 1) - 1 + extras.stored.size(),
                        extras.stored.size() > storedBefore);
    }
    if (models().size() == 1 && !extras.stored.empty())
        throw Error(paths.back().string(), kNoModel);
    size_t nextModel = 0;
    size_t nextStored = isStored.size() - extras.stored.size();
    for (const bool stored : isStored)
        m_order.push_back(stored ? nextStored++ : nextModel++);
    m_order.resize(std::max<size_t>(m_order.size(), 1)); // a model alone is the candidate

    if (!arguments.importance.empty())
        extras.importance = std::make_shared<ImportanceFile>(arguments.importance);
    if (!arguments.adapter.empty())
        extras.adapter = openAdapter(arguments.adapter);
    if (m_maxKl && models().size() == 1)
        throw Error("--max-kl needs the original as --reference");
    m_files = InputFiles(models(), extras);
    m_files.setText(arguments.scoringFile);
    checkOutputs(arguments.outputs, arguments.plan.file, m_files);
}

void Inputs::add(const fs::path& path, Command command) {
    const Input input = openInput(path);
    const SavedPlan* plan = command == Command::Plan ? planIn(input) : nullptr;
    if (plan == nullptr)
        addCandidates(input, path);
    else if (std::exchange(m_plan, *plan))
        throw Error(path.string(), "is a second plan; give one");
}

void Inputs::addCandidates(const Input& input, const fs::path& path) {
    checkIsModelOrResults(input, path);
    std::vector<StoredCandidate>& stored = m_request.extras.stored;
    if (const auto* results = std::get_if<Results>(&input)) {
        stored.insert(stored.end(), results->begin(), results->end());
        return;
    }
    if (models().empty())
        throw Error(stored.front().path.string(), "is not a model, so it cannot be the reference");
    const Model& reference = *models().front();
    const auto* several = std::get_if<SeveralModels>(&input);
    const std::vector<ModelPtr> added =
        several != nullptr ? modelsBeside(reference, *several) : std::vector{std::get<ModelPtr>(input)};
    if (added.empty())
        throw Error(path.string(), "holds no model but the reference");
    if (added.front()->isAdapter() && !reference.isAdapter())
        throw Error(path.string(), "is a LoRA adapter; give the merged model, and this with --adapter");
    m_request.models.insert(m_request.models.end(), added.begin(), added.end());
}

Report Inputs::report(Depth depth) {
    m_request.depth = depth;
    m_run = std::make_unique<Run>(m_request);
    // It is prepared first, so that a request that is too large is refused before any weight is read.
    std::optional<ScoringStep> scoring;
    if (m_scoring && m_run->comparison())
        scoring.emplace(m_run->comparison(), *m_scoring, m_measuresHarm);
    const Ending ending = [&] {
        const ProgressLine progress([&] { return m_run->progress().text(); });
        return m_run->execute();
    }();
    if (ending == Ending::Finished)
        m_run->keep();
    if (scoring)
        scoring->addResultsTo(*m_run);
    Report report = m_run->snapshot();
    // What a saved report had waived does not pass another check unasked.
    const bool keepsWaivers = !m_isCheck || report.waived == m_waived;
    if (!m_scoring && std::ranges::is_sorted(m_order) && keepsWaivers)
        return report;
    if (m_isCheck)
        report.waived = m_waived;
    if (m_maxKl)
        report.maxKl = m_maxKl;
    for (ModelInfo& candidate : report.candidates) {
        const bool lacksFigure = !candidate.output || (m_maxKl && !candidate.output->divergence);
        if (m_scoring && lacksFigure && !candidate.output->problem)
            candidate.output.edit().problem =
                Error("its results were saved without it, and its weights are not at hand").problem();
    }
    return withFindings(inOrder(std::move(report), m_order));
}

void Inputs::close() {
    m_run.reset();
    m_request = {};
}

} // namespace ql
