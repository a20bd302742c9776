#pragma once

#include "app/window/engine_bridge.h"
#include "app/window/lineup.h"
#include "widgets/models/view_state.h"
#include "widgets/views/start_page.h"

namespace ql {

/// What is open in the window. It turns changes of the lineup into work for the engine, and the engine's reports into
/// the views' state.
class Session : public QObject {
    Q_OBJECT

public:
    explicit Session(QObject* parent = nullptr);

    [[nodiscard]] EngineBridge& bridge() { return m_bridge; }
    [[nodiscard]] ViewState& state() { return m_state; }
    [[nodiscard]] const Lineup& lineup() const { return m_lineup; }
    /// What is on show comes from files of results alone.
    [[nodiscard]] bool isSavedReport() const { return !m_lineup.isEmpty() && m_lineup.measurable().empty(); }
    /// "w4 and mixed against original".
    [[nodiscard]] QString title() const;
    /// What is on show, with the plan that goes with it.
    [[nodiscard]] ReportPtr reportToSave() const;
    /// What went wrong since the user last opened something.
    [[nodiscard]] const QStringList& problems() const { return m_problems; }

    /// The models of a folder that held several, until the user has chosen.
    [[nodiscard]] const Paths& choices() const { return m_choices; }
    /// Opens some of choices() as the folder was meant to be.
    void choose(const Paths& paths);

    /// These replace what is open, unless none of the paths opens.
    void open(const Paths& paths);
    void openDemo();
    void openRecent(const RecentItem& item);
    /// Reads the same files again.
    void reload();
    /// Adds to what is open. A second original starts afresh.
    void add(const Paths& paths);
    void put(Slot slot, const std::filesystem::path& path);
    void swap(Slot first, Slot second);
    void remove(Slot slot);
    void relabel(Slot slot, const QString& label);
    void removeImportance();
    void setAdapter(const std::filesystem::path& path);
    void removeAdapter();
    void close();

Q_SIGNALS:
    void lineupChanged();
    void problemsChanged();
    /// An exported plan was opened beside its model.
    void planOpened();

private:
    using Placer = std::function<void(Lineup&, const std::vector<std::vector<SourcePtr>>&)>;

    void load(EngineBridge::PathFinder findPaths, Placer placer);
    void place(Opened opened, const Placer& placer);
    void selectWorst();
    void bringIntoView(CandidateId candidate);
    void applyLineup();
    void protectOpenFiles(const Extras& extras);
    void publish(Report report, bool isNew);
    [[nodiscard]] RecentItem asRecentItem() const;

    EngineBridge m_bridge;
    ViewState m_state{m_bridge};
    Lineup m_lineup;
    /// The sources of the report that was last asked for, and of the one on show, in the order of their labels.
    std::vector<SourcePtr> m_requested;
    std::vector<SourcePtr> m_reported;
    std::pair<ImportancePtr, SourcePtr> m_requestedExtras;
    QStringList m_problems;
    Paths m_choices;
    Placer m_placeChoice;
};

} // namespace ql
