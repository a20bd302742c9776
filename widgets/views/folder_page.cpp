#include "widgets/views/folder_page.h"

#include "engine/core/text.h"
#include "engine/report/model_facts.h"
#include "widgets/parts/controls.h"
#include "widgets/qt_text.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QPushButton>
#include <QTreeWidget>

#include <ranges>

namespace ql {
namespace {

namespace fs = std::filesystem;

constexpr int kPathRole = Qt::UserRole;
enum Column : uint8_t { kName, kType, kSize, kRole };

QTreeWidgetItem* addGroup(QTreeWidget& list, const QString& title) {
    auto* group = new QTreeWidgetItem(&list, {title});
    group->setFlags(Qt::ItemIsEnabled | Qt::ItemIsUserCheckable | Qt::ItemIsAutoTristate);
    QFont bold = list.font();
    bold.setBold(true);
    group->setFont(kName, bold);
    group->setFirstColumnSpanned(true);
    return group;
}

QTreeWidgetItem* addFile(QTreeWidgetItem* group, const fs::path& folder, const fs::path& path, bool isTicked) {
    // A model of several files is known by its folder.
    const fs::path relative = path.lexically_relative(folder);
    auto* item =
        new QTreeWidgetItem(group, {qs((relative.has_parent_path() ? relative.parent_path() : relative).string())});
    item->setData(kName, kPathRole, QByteArray::fromStdString(path.string()));
    item->setCheckState(kName, isTicked ? Qt::Checked : Qt::Unchecked);
    item->setTextAlignment(kSize, Qt::AlignRight | Qt::AlignVCenter);
    return item;
}

/// `isLikely` is whether this is the family to tick.
void addFamily(QTreeWidget& list, const FolderChoice& choice, const FolderContents::Family& family, bool isLikely) {
    using enum FolderChoice::Wanted;
    QTreeWidgetItem* group = addGroup(list, qs(family.title));
    for (const auto& [path, info] : family.models) {
        const bool isOriginal = !info.quantized && !info.isAdapter && path == family.models.front().path;
        const bool isOpen = std::ranges::contains(choice.open, path);
        const bool isWanted = isOriginal ? choice.wanted != Quantizations : choice.wanted != Original && info.quantized;
        QTreeWidgetItem* item = addFile(group, choice.contents.folder, path, isLikely && isWanted && !isOpen);
        item->setText(kType, qs(typeAndMethodOf(info)));
        item->setText(kSize, qs(humanBytes(info.size())));
        if (isOpen || isOriginal)
            item->setText(kRole, isOpen ? QObject::tr("open already") : QObject::tr("the original"));
    }
}

} // namespace

FolderPage::FolderPage(QWidget* parent)
    : QWidget(parent), m_title(emphasized(makeParagraph(), 1.25)), m_problems(makeParagraph()), m_list(new QTreeWidget),
      m_open(new QPushButton) {
    m_list->setObjectName("folderModels");
    m_list->setHeaderLabels({tr("Model"), tr("Type"), tr("Size"), {}});
    m_list->headerItem()->setTextAlignment(kSize, Qt::AlignRight | Qt::AlignVCenter);
    m_list->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    m_list->setSelectionMode(QAbstractItemView::NoSelection);
    m_list->setAlternatingRowColors(true);
    m_list->setRootIsDecorated(false);
    m_list->setItemsExpandable(false);
    m_open->setObjectName("openTicked");
    auto* cancel = new QPushButton(tr("Cancel"));
    cancel->setObjectName("dismissFolder");
    QLabel* help = makeParagraph(tr("Tick what to open. Models of one build stand together, and each is measured "
                                    "against the first that is not quantized."));
    help->setForegroundRole(QPalette::PlaceholderText);

    auto* column = new QWidget;
    auto* layout = new QVBoxLayout(column);
    for (QWidget* part : QList<QWidget*>{m_title, help, m_list, m_problems, makeRow({nullptr, cancel, m_open})})
        layout->addWidget(part, part == m_list ? 1 : 0);
    column->setMaximumWidth(150 * fontMetrics().averageCharWidth());
    auto* page = new QHBoxLayout(this);
    page->addStretch();
    page->addWidget(column, 1);
    page->addStretch();

    connect(m_list, &QTreeWidget::itemChanged, this, &FolderPage::showCount);
    connect(m_open, &QPushButton::clicked, this, [this] { Q_EMIT chosen(ticked()); });
    connect(cancel, &QPushButton::clicked, this, &FolderPage::dismissed);
}

void FolderPage::setChoice(const FolderChoice& choice) {
    constexpr size_t kMostProblems = 3;
    const FolderContents& contents = choice.contents;
    const QSignalBlocker quiet(m_list);
    m_list->clear();
    const auto hasOpenMember = [&](const FolderContents::Family& family) {
        return std::ranges::find_first_of(family.models, choice.open, {}, &FolderContents::Item::path) !=
               family.models.end();
    };
    const auto related = std::ranges::find_if(contents.families, hasOpenMember);
    const auto likely = related != contents.families.end() ? related : contents.families.begin();
    size_t models = 0;
    for (const FolderContents::Family& family : contents.families) {
        addFamily(*m_list, choice, family, &family == &*likely);
        models += family.models.size();
    }
    if (!contents.importanceMatrices.empty()) {
        QTreeWidgetItem* group = addGroup(*m_list, tr("Importance matrix, for the weighted error"));
        for (const fs::path& path : contents.importanceMatrices)
            addFile(group, contents.folder, path,
                    contents.importanceMatrices.size() == 1 && contents.families.size() == 1);
    }
    m_list->expandAll();
    m_title->setText(qs(concat(contents.folder.filename().string(), " holds ", counted(models, "model"))));
    m_problems->setText(tr("%1 did not open: %2")
                            .arg(qs(counted(contents.problems.size(), "more file")),
                                 qs(join(contents.problems | std::views::take(kMostProblems), "; "))));
    m_problems->setVisible(!contents.problems.empty());
    showCount();
}

Paths FolderPage::ticked() const {
    Paths paths;
    for (QTreeWidgetItemIterator item(m_list, QTreeWidgetItemIterator::Checked | QTreeWidgetItemIterator::NoChildren);
         *item != nullptr; ++item)
        paths.emplace_back((*item)->data(kName, kPathRole).toByteArray().toStdString());
    return paths;
}

void FolderPage::showCount() {
    const size_t count = ticked().size();
    m_open->setText(tr("Open %1").arg(qs(counted(count, "file"))));
    m_open->setShortcut(Qt::Key_Return); // a new text takes it away
    m_open->setEnabled(count > 0);
}

} // namespace ql
