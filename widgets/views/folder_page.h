#pragma once

#include "engine/run/folder_contents.h"
#include "widgets/parts/file_pickers.h"

#include <QWidget>

class QLabel;
class QPushButton;
class QTreeWidget;

namespace ql {

/// A folder of several models, and what it was opened for.
struct FolderChoice {
    enum class Wanted : uint8_t { Everything, Original, Quantizations };

    FolderContents contents;
    Wanted wanted = Wanted::Everything;
    /// Models that are open already. They are not ticked, and their relatives are.
    Paths open;
};

/// The models of a folder as a list to tick, by family, with its importance matrix.
class FolderPage : public QWidget {
    Q_OBJECT

public:
    explicit FolderPage(QWidget* parent = nullptr);

    void setChoice(const FolderChoice& choice);

Q_SIGNALS:
    void chosen(const ql::Paths& paths);
    void dismissed();

private:
    [[nodiscard]] Paths ticked() const;
    void showCount();

    QLabel* m_title;
    QLabel* m_problems;
    QTreeWidget* m_list;
    QPushButton* m_open;
};

} // namespace ql
