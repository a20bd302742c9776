#pragma once

#include "app/window/engine_bridge.h"
#include "app/window/exporter.h"
#include "app/window/lineup.h"
#include "widgets/models/background.h"
#include "widgets/models/view_state.h"
#include "widgets/views/folder_page.h"
#include "widgets/views/start_page.h"

#include <QThreadPool>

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
    [[nodiscard]] bool isDemo() const { return m_lineup.isDemo; }
    /// "w4 and mixed against original", or "12 quantizations against original".
    [[nodiscard]] QString title() const;
    /// Of what is on show, with the plan that goes with it.
    void exportFiles(const OutputRequest& request);
    /// With what has just been opened.
    [[nodiscard]] QList<RecentItem> recent();
    /// What went wrong since the user last opened something.
    [[nodiscard]] const QStringList& problems() const { return m_problems; }

    /// A folder that holds several models, until the user has chosen among them.
    [[nodiscard]] const std::optional<FolderChoice>& folderChoice() const { return m_folderChoice; }
    /// Opens some of its models as the folder was meant to be. With none, it only ends the choice.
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
    /// Nothing that was open before is open now.
    void openedAfresh();
    void problemsChanged();
    void folderChoiceChanged();
    /// An exported plan was opened beside its model.
    void planOpened();

private:
    using Placer = std::function<void(Lineup&, const std::vector<std::vector<SourcePtr>>&)>;

    using Wanted = FolderChoice::Wanted;

    /// `wanted` is what to tick if a path is a folder of several models.
    void load(EngineBridge::PathFinder findPaths, Placer placer, Wanted wanted = Wanted::Everything);
    void offerFolder(std::optional<FolderContents> contents, Wanted wanted);
    void fail(const QString& message);
    void place(Opened opened, const Placer& placer);
    void takeImportanceAndPlan(const Opened& opened);
    void selectWorst();
    void bringIntoView(CandidateId candidate, size_t place);
    void applyLineup();
    void protectOpenFiles(const Extras& extras);
    void publish(Report report, bool isNew);
    [[nodiscard]] ReportPtr reportWithPlan() const;
    [[nodiscard]] RecentItem asRecentItem() const;

    EngineBridge m_bridge;
    ViewState m_state{m_bridge};
    Exporter m_exporter{m_bridge};
    Background m_selecting{m_state, this};
    /// Writing settings waits for the disk. Its jobs run in order, and it finishes them when it is destroyed.
    QThreadPool m_remembering;
    Lineup m_lineup;
    /// The sources of the report that was last asked for, and of the one on show, in the order of their labels.
    std::vector<SourcePtr> m_requested;
    std::vector<SourcePtr> m_reported;
    std::pair<ImportancePtr, SourcePtr> m_requestedExtras;
    QStringList m_problems;
    std::optional<FolderChoice> m_folderChoice;
    Placer m_placeChoice;
};

} // namespace ql
