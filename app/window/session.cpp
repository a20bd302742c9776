#include "app/window/session.h"

#include "app/demo.h"
#include "app/window/recent_items.h"
#include "engine/core/text.h"
#include "engine/report/summary.h"
#include "widgets/qt_text.h"

namespace ql {
namespace {

void addAll(Lineup& lineup, const std::vector<SourcePtr>& sources) {
    for (const SourcePtr& source : sources) {
        if (source)
            lineup.add(source);
    }
}

void replaceAll(Lineup& lineup, const std::vector<SourcePtr>& sources) {
    lineup = {};
    addAll(lineup, sources);
}

void fillSlots(Lineup& lineup, const std::vector<SourcePtr>& sources) {
    lineup = {};
    for (Slot slot = 0; slot < sources.size(); ++slot)
        lineup.put(slot, sources[slot]);
}

Paths pathsOf(const RecentItem& item) {
    Paths paths;
    for (const QString& path : item.paths)
        paths.emplace_back(path.toStdString());
    return paths;
}

} // namespace

Session::Session(QObject* parent) : QObject(parent) {
    connect(&m_bridge, &EngineBridge::outlineReady, this, [this](const Report& report) {
        m_reported = m_requested;
        publish(report, true);
    });
    connect(&m_bridge, &EngineBridge::resultsChanged, this, [this](const Report& report) { publish(report, false); });
    connect(&m_bridge, &EngineBridge::ended, this, [this] {
        const std::vector<TensorId> worst = worstTensors(m_state.report(), m_state.shown(), defaultMetric(), 1);
        if (!m_state.selection() && !worst.empty())
            m_state.select(worst.front());
    });
    connect(&m_bridge, &EngineBridge::failed, this, [this](const QString& message) {
        m_problems = {message};
        Q_EMIT problemsChanged();
    });
    connect(&m_state, &ViewState::selectionChanged, this, [this] {
        if (const std::optional<TensorId> selection = m_state.selection())
            m_bridge.prioritize(*selection);
    });
}

QString Session::title() const {
    std::vector<std::string> labels;
    for (const SourcePtr& source : m_lineup.sources())
        labels.push_back(source->info.label);
    if (labels.size() < 2 || !m_lineup.hasReference())
        return qs(join(labels, " and "));
    return qs(concat(join(std::span(labels).subspan(1), " and "), " against ", labels.front()));
}

RecentItem Session::asRecentItem() const {
    if (isSavedReport())
        return {qs(m_savedReportPath.filename().string()) + ": " + title(), {qs(m_savedReportPath.string())}};
    RecentItem item{title(), {}};
    for (const SourcePtr& source : m_lineup.bySlot())
        item.paths << (source ? qs(source->model->checkpoint().path.string()) : QString());
    if (m_lineup.importance)
        item.paths << qs(m_lineup.importance->source().path.string());
    return item;
}

void Session::open(const Paths& paths) {
    load([paths] { return paths; }, replaceAll);
}

void Session::choose(const Paths& paths) {
    load([paths] { return paths; }, m_placeChoice);
}

void Session::removeImportance() {
    m_lineup.importance.reset();
    applyLineup();
}

void Session::openDemo() {
    load(writeDemoToCache, replaceAll);
}

void Session::openRecent(const RecentItem& item) {
    load([paths = pathsOf(item)] { return paths; }, fillSlots);
}

void Session::reload() {
    load([paths = pathsOf(asRecentItem())] { return paths; },
         [old = m_lineup.bySlot()](Lineup& lineup, const std::vector<SourcePtr>& sources) {
             for (Slot slot = 0; slot < sources.size(); ++slot) {
                 if (sources[slot])
                     sources[slot]->info.label = old[slot]->info.label;
             }
             fillSlots(lineup, sources);
         });
}

void Session::add(const Paths& paths) {
    load([paths] { return paths; },
         [](Lineup& lineup, const std::vector<SourcePtr>& sources) {
             if (lineup.hasReference() && std::ranges::any_of(sources, [](const SourcePtr& source) {
                     return source && !source->info.quantized;
                 }))
                 lineup = {};
             addAll(lineup, sources);
         });
}

void Session::put(Slot slot, const std::filesystem::path& path) {
    load([path] { return Paths{path}; },
         [slot](Lineup& lineup, const std::vector<SourcePtr>& sources) {
             lineup.put(slot, sources.front());
             addAll(lineup, {sources.begin() + 1, sources.end()});
         });
}

void Session::load(EngineBridge::PathFinder findPaths, Placer place) {
    m_bridge.open(std::move(findPaths), [this, place = std::move(place)](Opened opened) {
        m_problems = opened.problems;
        m_choices = opened.choices;
        std::vector<SourcePtr> sources(opened.models.size());
        for (size_t i = 0; i < sources.size(); ++i) {
            if (opened.models[i])
                sources[i] = std::make_shared<Source>(Source{opened.models[i], std::move(opened.infos[i])});
        }
        const bool hasModel = std::ranges::count(sources, nullptr) < std::ssize(sources);
        m_placeChoice = hasModel ? addAll : place; // what was opened beside the folder stays
        if (hasModel) {
            if (opened.savedReport)
                m_problems << tr("%1: a saved report opens only by itself").arg(qs(opened.savedReportPath.string()));
            if (isSavedReport())
                m_lineup = {};
            place(m_lineup, sources);
            m_lineup.importance = opened.importance ? opened.importance : m_lineup.importance;
            applyLineup();
        } else if (opened.importance && (m_lineup.isEmpty() || isSavedReport())) {
            m_problems << tr("%1 is an importance matrix. Open the models first, then add it.")
                              .arg(qs(opened.importance->source().name));
        } else if (opened.importance) {
            m_lineup.importance = opened.importance;
            applyLineup();
        } else if (opened.savedReport) {
            m_savedReportPath = opened.savedReportPath;
            showSavedReport(std::move(*opened.savedReport));
        }
        Q_EMIT problemsChanged();
    });
}

void Session::showSavedReport(Report report) {
    m_bridge.clear();
    m_lineup = {};
    if (report.reference)
        m_lineup.put(kReferenceSlot, std::make_shared<Source>(Source{nullptr, *report.reference}));
    for (const ModelInfo& candidate : report.candidates)
        m_lineup.put(m_lineup.bySlot().size(), std::make_shared<Source>(Source{nullptr, candidate}));
    m_requested = m_reported = m_lineup.sources();
    m_requestedImportance.reset();
    publish(std::move(report), true);
    applyLineup();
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
    m_lineup = {};
    m_problems.clear();
    m_choices.clear();
    applyLineup();
    Q_EMIT problemsChanged();
}

void Session::applyLineup() {
    const std::vector<SourcePtr> sources = m_lineup.sources();
    if (sources.empty()) {
        m_bridge.clear();
        m_requested = m_reported = {};
        m_state.resetReport({}, {});
    } else if (!m_requested.empty() && m_requested.front() == sources.front() &&
               std::ranges::is_permutation(m_requested, sources) && m_requestedImportance == m_lineup.importance) {
        if (m_reported == m_requested) // else the outline is on its way, and will be shown in this order
            publish(m_state.report(), false);
    } else {
        m_requested = sources;
        m_requestedImportance = m_lineup.importance;
        std::vector<ModelPtr> models;
        std::ranges::transform(sources, std::back_inserter(models), &Source::model);
        if (models.size() == 1)
            m_bridge.compare(nullptr, models, m_lineup.importance);
        else
            m_bridge.compare(models.front(), {models.begin() + 1, models.end()}, m_lineup.importance);
    }
    if (!sources.empty())
        addRecentItem(asRecentItem());
    Q_EMIT lineupChanged();
}

void Session::publish(Report report, bool isNew) {
    std::vector<std::string> labels;
    labels.reserve(m_reported.size());
    for (const SourcePtr& source : m_reported)
        labels.push_back(source->info.label);
    report.setLabels(labels);

    const std::vector<SourcePtr> sources = m_lineup.sources();
    const size_t first = report.reference ? 1 : 0;
    const size_t inView = m_lineup.hasReference() ? 2 : 1; // without a reference, A has taken its place
    std::vector<size_t> shown;
    for (size_t i = first; i < sources.size() && shown.size() < inView; ++i)
        shown.push_back(static_cast<size_t>(std::ranges::find(m_reported, sources[i]) - m_reported.begin()) - first);
    if (isNew)
        m_state.resetReport(std::move(report), std::move(shown));
    else
        m_state.updateReport(std::move(report), std::move(shown));
}

} // namespace ql
