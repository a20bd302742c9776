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

    /// The metrics to choose from, as metricsWithData() gives them.
    void offer(const std::vector<const Metric*>& metrics);

private:
    void showChoice();

    ViewState& m_state;
    bool m_offersStorage;
    std::vector<const Metric*> m_offered;
    std::vector<const Metric*> m_listed; ///< null stands for the storage type
    QComboBox* m_metrics;
    QCheckBox* m_vectors;
};

} // namespace ql
