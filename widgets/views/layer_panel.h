#pragma once

#include "widgets/models/view_state.h"

#include <QWidget>

class QLineEdit;
class QTreeView;

namespace ql {

class LayerTreeModel;

/// The tree of layers, and its filter.
class LayerPanel : public QWidget {
    Q_OBJECT

public:
    explicit LayerPanel(ViewState& state, QWidget* parent = nullptr);

    void focusFilter();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void arrangeAfterReset();
    void fitColumns();
    void showSelection();

    ViewState& m_state;
    LayerTreeModel* m_model;
    QLineEdit* m_filter;
    QTreeView* m_tree;
};

} // namespace ql
