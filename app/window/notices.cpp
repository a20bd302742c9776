#include "app/window/notices.h"

#include "engine/containers/hub_cache.h"
#include "engine/core/text.h"
#include "engine/report/model_facts.h"
#include "engine/report/summary.h"
#include "widgets/qt_text.h"

namespace ql {
namespace {

QString tr(const char* text) {
    return QObject::tr(text);
}

/// The original that a model's card or config names, if it is on this machine.
std::optional<std::filesystem::path> findBaseModel(const Model& model) {
    std::filesystem::path named = model.checkpoint().config.baseModel;
    std::error_code ignored;
    if (named.is_absolute() && std::filesystem::is_directory(named, ignored) &&
        !std::filesystem::equivalent(named, model.checkpoint().path, ignored))
        return named;
    return named.empty() ? std::nullopt : findCachedRepo(named.string());
}

Notice askForReference(Session& session, const NoticeTargets& targets) {
    const std::vector<SourcePtr> sources = session.lineup().sources();
    Notice notice{
        .text = sources.front()->info.isAdapter
                    ? tr("This is an adapter. Add its base model and the merged one, to see how much of it that holds.")
                : sources.size() == 1
                    ? tr("Add the original to see the error of every layer.")
                    : tr("There is no original, so this shows how B differs from A, not the error of either.")};
    for (const SourcePtr& source : sources) {
        if (const auto base = findBaseModel(*source->model)) {
            const QString name =
                qs(source->info.baseModel.empty() ? base->filename().string() : source->info.baseModel);
            notice.text += u' ' + tr("%1 is on this machine.").arg(name);
            notice.actions.push_back({tr("Use it"), [&session, path = *base] { session.put(kReferenceSlot, path); }});
            break;
        }
        if (const std::string named = originalNamedBy(source->info); !named.empty()) {
            notice.text +=
                u' ' + (source->info.baseModel.empty() ? tr("The file calls it %1.") : tr("The model to fetch is %1."))
                           .arg(qs(named));
            break;
        }
    }
    notice.actions.push_back({tr("Choose the original…"), [targets] { targets.browse(kReferenceSlot); }});
    return notice;
}

std::optional<Notice> nextStep(Session& session, const NoticeTargets& targets) {
    const Lineup& lineup = session.lineup();
    const std::vector<SourcePtr> sources = lineup.sources();
    const auto isModel = [](const SourcePtr& source) { return source->model != nullptr; };
    if (std::ranges::none_of(sources, isModel))
        return std::nullopt;
    if (session.isSavedReport() && !isModel(sources.front()))
        return Notice{.text = tr("Add the original, to measure the model beside the report."),
                      .actions = {{tr("Choose the original…"), [targets] { targets.browse(kReferenceSlot); }}}};
    if (session.isSavedReport())
        return Notice{.text = tr("Add a quantization, to measure it beside the report."),
                      .actions = {{tr("Choose a quantization…"),
                                   [targets, slot = lineup.bySlot().size()] { targets.browse(slot); }}}};
    if (!lineup.hasReference())
        return askForReference(session, targets);
    if (sources.size() == 1 && lineup.adapter)
        return Notice{.text =
                          tr("Add the merged model, or a quantization of it, to see how much of the adapter it holds."),
                      .actions = {{tr("Choose the model…"), [targets] { targets.browse(kSlotA); }}}};
    if (sources.size() == 1)
        return Notice{.text = tr("Add a quantization of this model to see its error."),
                      .actions = {{tr("Choose a quantization…"), [targets] { targets.browse(kSlotA); }}}};
    if (lineup.sources().front()->info.quantized)
        return Notice{.text = tr("The reference is quantized too, so these are differences from it, not errors.")};
    return std::nullopt;
}

} // namespace

std::vector<Notice> problemNotices(const Scene& scene, const NoticeTargets& targets) {
    std::vector<Notice> notices;
    for (const CandidateId candidate : scene.shown) {
        const ModelInfo& model = scene.report->candidates[candidate];
        const std::vector<std::string> problems = problemsOf(*scene.report, candidate);
        if (problems.empty())
            continue;
        Notice& notice =
            notices.emplace_back(problems.size() > model.notes.size(), qs(concat(model.label, ": ", problems.front())));
        if (problems.size() > 1)
            notice.actions.push_back({tr("Show all"), [targets, candidate] { targets.showAllProblems(candidate); }});
    }
    return notices;
}

std::optional<Notice> findingNotice(const Scene& scene, const NoticeTargets& targets) {
    const auto grave = std::ranges::find_if(scene.report->findings, [&](const Finding& finding) {
        // These have a problem that says so already.
        constexpr std::array kAlsoProblems{FindingCode::DamagedFile, FindingCode::MissingCompanion,
                                           FindingCode::NonFinite};
        const bool isInView = !finding.candidate || std::ranges::contains(scene.shown, *finding.candidate);
        return finding.severity != Severity::Info && isInView && !std::ranges::contains(kAlsoProblems, finding.code);
    });
    if (grave == scene.report->findings.end())
        return std::nullopt;
    return Notice{true,
                  qs(concat(scene.report->modelOf(*grave).label, ": ", grave->seen)),
                  {{tr("Show the findings"), targets.showFindings}}};
}

std::vector<Notice> sessionNotices(Session& session, const NoticeTargets& targets) {
    std::vector<Notice> notices;
    for (const QString& problem : session.problems().mid(0, 3))
        notices.push_back({true, problem, {}});
    if (std::optional<Notice> step = session.folderChoice() ? std::nullopt : nextStep(session, targets))
        notices.push_back(std::move(*step));
    return notices;
}

Notice demoNotice(const NoticeTargets& targets) {
    return {
        .text = tr(
            "The demo is a tiny Llama, quantized three times: w4 has 4 bits throughout, mixed has rules that give some "
            "layers more bits and some fewer, and damaged is w4 after a faulty export. Summary says which to "
            "publish, and Overview shows the error of each layer."),
        .actions = {{tr("What are good figures?"), targets.explainFigures}}};
}

} // namespace ql
