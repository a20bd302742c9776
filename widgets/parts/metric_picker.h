#pragma once

#include "widgets/models/view_state.h"

#include <QWidget>

class QCheckBox;
class QComboBox;

namespace ql {

/// Chooses what the heatmaps and the layer tree show.
class MetricPicker : public QWidget {
    Q_OBJECT

public:
    MetricPicker(ViewState& state, bool offersStorage, QWidget* parent = nullptr);

private:
    void refresh();

    ViewState& m_state;
    bool m_offersStorage;
    QComboBox* m_metrics;
    QCheckBox* m_vectors;
};

} // namespace ql
