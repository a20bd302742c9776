#include "app/window/session.h"

#include "app/demo.h"
#include "app/window/recent_items.h"
#include "engine/core/text.h"
#include "engine/pairing/adapter.h"
#include "engine/report/model_facts.h"
#include "engine/report/summary.h"
#include "widgets/freed_in_background.h"
#include "widgets/models/kept_plans.h"
#include "widgets/qt_text.h"

namespace ql {
namespace {

using Sources = std::vector<std::vector<SourcePtr>>;

void addAll(Lineup& lineup, const Sources& sources) {
    for (const std::vector<SourcePtr>& ofPath : sources) {
        for (const SourcePtr& source : ofPath)
            lineup.add(source);
    }
}

void replaceAll(Lineup& lineup, const Sources& sources) {
    lineup = {};
    addAll(lineup, sources);
}

/// The first path is the reference's, and may be empty.
void fillSlots(Lineup& lineup, const Sources& sources) {
    lineup = {};
    for (size_t path = 0; path < sources.size(); ++path) {
        for (const SourcePtr& source : sources[path])
            lineup.put(path == 0 && source->model ? kReferenceSlot : lineup.bySlot().size(), source);
    }
}

bool holdsAnyOf(const Lineup& lineup, const Paths& paths) {
    const auto isAmongThem = [&](const SourcePtr& source) {
        return source && !source->isAbsentReference() && std::ranges::contains(paths, source->path());
    };
    return std::ranges::any_of(lineup.sources(), isAmongThem) || isAmongThem(lineup.adapter);
}

Paths pathsOf(const RecentItem& item) {
    Paths paths;
    for (const QString& path : item.paths)
        paths.emplace_back(path.toStdString());
    return paths;
}

} // namespace

Session::Session(QObject* parent) : QObject(parent) {
    m_remembering.setMaxThreadCount(1);
    connect(&m_bridge, &EngineBridge::outlineReady, this, [this](Report& report) {
        m_reported = m_requested;
        publish(std::move(report), true);
        if (isSavedReport())
            selectWorst();
    });
    connect(&m_bridge, &EngineBridge::resultsChanged, this,
            [this](Report& report) { publish(std::move(report), false); });
    connect(&m_bridge, &EngineBridge::ended, this, &Session::selectWorst);
    connect(&m_bridge, &EngineBridge::failed, this, &Session::fail);
    connect(&m_state, &ViewState::failed, this, &Session::fail);
    connect(&m_exporter, &Exporter::failed, this, &Session::fail);
    connect(&m_state, &ViewState::candidateWanted, this, &Session::bringIntoView);
    connect(&m_state, &ViewState::selectionChanged, this, [this] {
        if (const std::optional<TensorId> selection = m_state.selection())
            m_bridge.prioritize(*selection);
    });
}

void Session::fail(const QString& message) {
    m_problems = {message};
    Q_EMIT problemsChanged();
}

QString Session::title() const {
    Report names;
    for (const SourcePtr& source : m_lineup.sources())
        names.candidates.push_back({.label = source->info.label});
    if (m_lineup.hasReference() && names.candidates.size() > 1) {
        names.reference = names.candidates.front();
        names.candidates.erase(names.candidates.begin());
    }
    // The reference's name has the start that the others leave out.
    if (const ShortLabels labels(names); names.reference && names.reference->label.starts_with(labels.prefix)) {
        for (const CandidateId candidate : names.candidateIds())
            names.candidates[candidate].label = labels[candidate];
    }
    return qs(namesOf(names, names.candidateIds().toVector()));
}

void Session::exportFiles(const OutputRequest& request) {
    m_exporter.start(request.json.empty() ? m_state.sharedReport() : reportWithPlan(), request, m_bridge.comparison());
}

ReportPtr Session::reportWithPlan() const {
    const auto report = std::make_shared<Report>(m_state.report());
    const PlanSource source = m_lineup.planSource();
    if (source.opened && !source.opened->isTakenUp)
        report->plan = source.opened->plan;
    else if (const std::optional<SavedPlan> kept = source.model ? keptPlanOf(*source.model) : std::nullopt)
        report->plan = *kept;
    return freedInBackground(report);
}

QList<RecentItem> Session::recent() {
    m_remembering.waitForDone();
    return recentItems();
}

RecentItem Session::asRecentItem() const {
    RecentItem item{title(), {}};
    for (const SourcePtr& source : m_lineup.bySlot()) {
        const QString path = source ? qs(source->path().string()) : QString();
        if (!source || source->model || !item.paths.contains(path)) // a report brings all its candidates
            item.paths << path;
    }
    if (isSavedReport()) {
        const std::filesystem::path file = m_lineup.stored().front()->path().filename();
        item.title = qs(file.string()) + (item.title == qs(file.stem().string()) ? QString() : ": " + item.title);
    }
    if (m_lineup.adapter)
        item.paths << qs(m_lineup.adapter->path().string());
    if (m_lineup.importance)
        item.paths << qs(m_lineup.importance->source().path.string());
    return item;
}

void Session::open(const Paths& paths) {
    load([paths] { return paths; }, replaceAll);
}

void Session::choose(const Paths& paths) {
    if (paths.empty()) {
        offerFolder(std::nullopt, Wanted::Everything);
        return;
    }
    load([paths] { return paths; }, m_placeChoice);
}

void Session::removeImportance() {
    m_lineup.importance.reset();
    applyLineup();
}

void Session::setAdapter(const std::filesystem::path& path) {
    load([path] { return Paths{openAdapter(path)->checkpoint().path}; }, addAll);
}

void Session::removeAdapter() {
    m_lineup.adapter.reset();
    applyLineup();
}

void Session::openDemo() {
    load(writeDemoToCache, [](Lineup& lineup, const Sources& sources) {
        replaceAll(lineup, sources);
        lineup.isDemo = true;
    });
}

void Session::openRecent(const RecentItem& item) {
    load([paths = pathsOf(item)] { return paths; }, fillSlots);
}

void Session::reload() {
    load([paths = pathsOf(asRecentItem())] { return paths; },
         [old = m_lineup.sources()](Lineup& lineup, const Sources& sources) {
             fillSlots(lineup, sources);
             for (const SourcePtr& source : lineup.sources()) {
                 const auto same = std::ranges::find_if(old, [&](const SourcePtr& was) {
                     return was->path() == source->path() && was->stored.index == source->stored.index;
                 });
                 if (same != old.end())
                     source->info.label = (*same)->info.label;
             }
         });
}

void Session::add(const Paths& paths) {
    load([paths] { return paths; },
         [](Lineup& lineup, const Sources& sources) {
             const auto isOriginal = [](const std::vector<SourcePtr>& ofPath) {
                 return !ofPath.empty() && ofPath.front()->isOriginal();
             };
             // Beside an adapter, the second model that is not quantized is the merged one.
             if (lineup.hasReference() && lineup.bySlot().front()->model && !lineup.adapter &&
                 std::ranges::any_of(sources, isOriginal))
                 lineup = {};
             addAll(lineup, sources);
         },
         m_lineup.hasReference() ? Wanted::Quantizations : Wanted::Everything);
}

void Session::put(Slot slot, const std::filesystem::path& path) {
    load([path] { return Paths{path}; },
         [slot](Lineup& lineup, Sources sources) {
             std::erase(sources, std::vector<SourcePtr>());
             const SourcePtr first = sources.front().front();
             sources.front().erase(sources.front().begin());
             if (first->model && first->info.isAdapter)
                 lineup.add(first);
             else
                 lineup.put(slot, first);
             addAll(lineup, sources);
         },
         slot == kReferenceSlot ? Wanted::Original : Wanted::Quantizations);
}

void Session::load(EngineBridge::PathFinder findPaths, Placer placer, Wanted wanted) {
    m_bridge.open(std::move(findPaths), [this, placer = std::move(placer), wanted](Opened opened) {
        std::optional<FolderContents> folder = std::exchange(opened.folder, std::nullopt);
        place(std::move(opened), placer);
        offerFolder(std::move(folder), wanted);
        Q_EMIT problemsChanged();
    });
}

void Session::offerFolder(std::optional<FolderContents> contents, Wanted wanted) {
    m_folderChoice.reset();
    if (contents) {
        m_folderChoice = FolderChoice{std::move(*contents), wanted};
        // Opening a folder afresh replaces what is open, and so does not leave that out.
        for (const SourcePtr& source : wanted == Wanted::Everything ? std::vector<SourcePtr>() : m_lineup.sources())
            m_folderChoice->open.push_back(source->path());
    }
    Q_EMIT folderChoiceChanged();
}

void Session::place(Opened opened, const Placer& placer) {
    m_problems = opened.problems;
    const auto isFilled = [](const std::vector<SourcePtr>& ofPath) { return !ofPath.empty(); };
    const auto filled = std::ranges::count_if(opened.sources, isFilled);
    bool standsAlone = false;
    for (std::vector<SourcePtr>& ofPath : opened.sources) {
        if (!isFilled(ofPath) || !ofPath.front()->standsAlone())
            continue;
        standsAlone = filled == 1;
        try {
            if (filled > 1)
                ofPath.front()->stored.checkJoinable();
        } catch (const Error& error) {
            if (!ofPath.front()->stored.report->plan) // beside its model, it was opened for that
                m_problems << qs(error.what());
            ofPath.clear();
        }
    }
    const bool hasSource = std::ranges::any_of(opened.sources, isFilled);
    m_placeChoice = hasSource ? addAll : placer; // what was opened beside the folder stays
    if (hasSource) {
        if (standsAlone || (isSavedReport() && m_lineup.stored().front()->standsAlone())) {
            // The plan of such a report waits for its model.
            const std::shared_ptr<OpenedPlan> plan = standsAlone ? nullptr : m_lineup.plan;
            m_lineup = {};
            m_lineup.plan = plan;
        }
        const Paths before = pathsOf(asRecentItem());
        placer(m_lineup, opened.sources);
        if (!holdsAnyOf(m_lineup, before))
            Q_EMIT openedAfresh();
    }
    takeImportanceAndPlan(opened);
    if (hasSource || opened.importance || opened.plan)
        applyLineup();
    if (opened.hasExportedPlan && !m_lineup.isEmpty())
        Q_EMIT planOpened();
}

void Session::takeImportanceAndPlan(const Opened& opened) {
    if (opened.importance && m_lineup.measurable().empty())
        m_problems << tr("%1 is an importance matrix. Open the models first, then add it.")
                          .arg(qs(opened.importance->source().name));
    else if (opened.importance)
        m_lineup.importance = opened.importance;
    if (opened.plan && m_lineup.isEmpty())
        m_problems << tr("That is a plan. Open the original model first, then the plan.");
    else if (opened.plan)
        m_lineup.plan = std::make_shared<OpenedPlan>(OpenedPlan{*opened.plan});
}

void Session::selectWorst() {
    if (m_state.selection())
        return;
    const auto findWorst = [scene = m_state.scene()] {
        return worstTensors(*scene.report, scene.shown, rankingMetric(*scene.report), 1);
    };
    m_selecting.run(findWorst, [this](const std::vector<TensorId>& worst) {
        if (!m_state.selection() && !worst.empty())
            m_state.select(worst.front());
    });
}

void Session::bringIntoView(CandidateId candidate, size_t place) {
    const SourcePtr& wanted = m_reported.at(m_state.report().modelIdOf(candidate));
    const auto slot = static_cast<Slot>(std::ranges::find(m_lineup.bySlot(), wanted) - m_lineup.bySlot().begin());
    // Without an original, A is what the others are measured against.
    const Slot target = m_state.report().reference && !m_lineup.hasReference() ? kSlotB : kSlotA + place;
    if (slot != target && std::max(slot, target) < m_lineup.bySlot().size())
        swap(slot, target);
}

void Session::swap(Slot first, Slot second) {
    m_lineup.swap(first, second);
    applyLineup();
}

void Session::remove(Slot slot) {
    m_lineup.put(slot, nullptr);
    applyLineup();
}

void Session::relabel(Slot slot, const QString& label) {
    if (slot < m_lineup.bySlot().size() && m_lineup.bySlot()[slot] && !label.isEmpty())
        m_lineup.bySlot()[slot]->info.label = label.toStdString();
    applyLineup();
}

void Session::close() {
    m_bridge.stopOpening();
    m_lineup = {};
    m_problems.clear();
    offerFolder(std::nullopt, Wanted::Everything);
    applyLineup();
    Q_EMIT problemsChanged();
}

void Session::applyLineup() {
    const std::vector<SourcePtr> models = m_lineup.measurable();
    std::vector<SourcePtr> sources = models;
    if (models.empty() && m_lineup.hasReference())
        sources.push_back(m_lineup.bySlot().front());
    Extras extras{.importance = m_lineup.importance, .adapter = m_lineup.adapter ? m_lineup.adapter->model : nullptr};
    for (const SourcePtr& source : m_lineup.stored()) {
        sources.push_back(source);
        extras.stored.push_back(source->stored);
    }
    protectOpenFiles(extras);
    m_bridge.setPlanSource(m_lineup.planSource());
    const std::pair wantedExtras(m_lineup.importance, m_lineup.adapter);
    if (sources.empty()) {
        m_bridge.clear();
        m_requested = m_reported = {};
        m_state.resetReport({}, {});
    } else if (!m_requested.empty() && m_requested.front() == sources.front() &&
               std::ranges::is_permutation(m_requested, sources) && m_requestedExtras == wantedExtras) {
        if (m_reported == m_requested) // else the outline is on its way, and will be shown in this order
            publish(m_state.report(), false);
    } else {
        m_requested = sources;
        m_requestedExtras = wantedExtras;
        std::vector<ModelPtr> open;
        std::ranges::transform(models, std::back_inserter(open), &Source::model);
        m_bridge.run({.models = std::move(open), .extras = std::move(extras)});
    }
    if (!sources.empty())
        m_remembering.start([item = asRecentItem()] { addRecentItem(item); });
    Q_EMIT lineupChanged();
}

/// Also those of a model that waits for a reference, and so is not part of the run.
void Session::protectOpenFiles(const Extras& extras) {
    std::vector<ModelPtr> models;
    for (const SourcePtr& source : m_lineup.sources()) {
        if (source->model)
            models.push_back(source->model);
    }
    m_bridge.protect(InputFiles(models, extras));
}

void Session::publish(Report report, bool isNew) {
    std::vector<std::string> labels;
    labels.reserve(m_reported.size());
    for (const SourcePtr& source : m_reported)
        labels.push_back(source->info.label);
    report.setLabels(labels);

    const auto candidates = m_reported.begin() + (report.reference ? 1 : 0);
    const size_t inView = report.reference && !m_lineup.hasReference() ? 1 : 2; // A has taken the reference's place
    std::vector<CandidateId> shown;
    for (const SourcePtr& source : m_lineup.sources()) {
        if (const auto found = std::find(candidates, m_reported.end(), source);
            found != m_reported.end() && shown.size() < inView)
            shown.push_back(static_cast<CandidateId>(found - candidates));
    }
    if (shown.empty()) // the lineup has moved on, and its own outline is on its way
        return;
    if (isNew)
        m_state.resetReport(std::move(report), std::move(shown));
    else
        m_state.updateReport(std::move(report), std::move(shown));
}

} // namespace ql
