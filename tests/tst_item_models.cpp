#include "app/window/engine_bridge.h"
#include "tests/support/helpers.h"
#include "widgets/models/layer_tree_model.h"
#include "widgets/models/list_model.h"

#include <QAbstractItemModelTester>

using namespace ql;
using namespace ql::test;

namespace {

QString treeText(const QAbstractItemModel& model, const QModelIndex& parent = {}) {
    QStringList rows;
    for (int row = 0; row < model.rowCount(parent); ++row) {
        QStringList cells;
        for (int column = 0; column < model.columnCount(parent); ++column)
            cells << model.index(row, column, parent).data().toString();
        const QString children =
            model.hasChildren(model.index(row, 0, parent)) ? treeText(model, model.index(row, 0, parent)) : "";
        rows << cells.join(u'=') + (children.isEmpty() ? "" : "[" + children + "]");
    }
    return rows.join(", ");
}

} // namespace

class TestItemModels : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theTreeGroupsTotalsAndFilters() {
        const Sandbox box;
        ModelFile reference;
        ModelFile candidate;
        for (const auto& [name, value] : {std::pair{"l.10.up.weight", 11.0F},
                                          {"l.2.up.weight", 20.0F},
                                          {"l.2.experts.0.w.weight", 10.0F},
                                          {"head.weight", 10.0F}}) {
            reference.addF32(name, {1}, std::vector{10.0F});
            candidate.addF32(name, {1}, std::vector{value});
        }
        const std::vector models{reference.save(box / "r"), candidate.save(box / "c"), box / "r"};
        EngineBridge bridge;
        ViewState state(bridge);
        LayerTreeModel tree(state);
        const QAbstractItemModelTester tester(&tree);

        state.resetReport(pairPaths(models)->outline(), {kFirstCandidate});
        QTRY_VERIFY(treeText(tree).startsWith("head=·, l=·[block 2=·"));
        state.updateReport(analyse(models), {kFirstCandidate});
        QTRY_COMPARE(
            treeText(tree),
            "head=exact, l=4.7[block 2=3.0[experts=exact[expert 0=exact[w=exact]], up=0.0], block 10=20.0[up=20.0]]");
        QCOMPARE(tree.tensorAt(tree.indexOf(TensorId{3})), 3U);
        const auto fillOf = [&](size_t tensor) {
            return tree.indexOf(TensorId{tensor}).siblingAtColumn(1).data(Qt::BackgroundRole).value<QColor>();
        };
        QVERIFY(fillOf(2).saturation() > fillOf(3).saturation() + 50);
        tree.setFilter("UP 10");
        state.updateReport(state.report(), {kSecondCandidate, kFirstCandidate});
        QTRY_COMPARE(treeText(tree), "l=exact=20.0[block 10=exact=20.0[up=exact=20.0]]");
        QVERIFY(!tree.indexOf(TensorId{0}).isValid());
        state.resetReport({}, {});
        QCOMPARE(tree.rowCount(), 0);
    }

    void theListSortsFiltersAndKeepsItsSelection() {
        ListModel list;
        const QAbstractItemModelTester tester(&list);
        const auto fill = [&](const std::vector<std::optional<double>>& numbers) {
            list.setRows({{"Name"}, {"Value", true}}, numbers.size(), [numbers](size_t row, int column) {
                const auto& number = numbers[row];
                return column == 0 ? ListCell{QString("<b>%1").arg(row + 9)}
                                   : ListCell{number ? QString::number(*number) : "", number};
            });
        };
        fill({10, std::nullopt, 9});
        const QPersistentModelIndex first = list.index(0, 0);
        list.sort(1, Qt::AscendingOrder);
        QCOMPARE(treeText(list), "<b>11=9, <b>9=10, <b>10=");
        QCOMPARE(first.row(), 1);
        fill({10, 1, 9});
        QCOMPARE(first.row(), 2);
        list.sort(0, Qt::DescendingOrder);
        QCOMPARE(treeText(list), "<b>11=9, <b>10=1, <b>9=10");
        QVERIFY_CONTAINS(first.data(Qt::ToolTipRole).toString(), "&lt;b&gt;9");
        list.setFilter("b 1");
        QCOMPARE(list.order(), (std::vector<size_t>{2, 1}));
        QVERIFY(!list.indexOfRow(0).isValid());
    }
};

QTEST_MAIN(TestItemModels)
#include "tst_item_models.moc"
