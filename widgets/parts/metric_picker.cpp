#include "widgets/parts/metric_picker.h"

#include "widgets/parts/controls.h"
#include "widgets/qt_text.h"

#include <QCheckBox>
#include <QComboBox>

namespace ql {

MetricPicker::MetricPicker(ViewState& state, bool offersStorage, QWidget* parent)
    : QWidget(parent), m_state(state), m_offersStorage(offersStorage), m_metrics(new QComboBox),
      m_vectors(new QCheckBox(tr("Norms and biases"))) {
    m_metrics->setObjectName("metric");
    m_metrics->setAccessibleName(tr("Metric"));
    m_metrics->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    m_metrics->setMaxVisibleItems(static_cast<int>(allMetrics().size()));
    m_vectors->setObjectName("vectors");
    m_vectors->setToolTip(tr("Without this, they are shown only where something is wrong with them"));
    fillWith(this, makeRow({m_vectors, m_metrics}));

    connect(m_metrics, &QComboBox::activated, this,
            [this] { m_state.setMetric(findMetric(m_metrics->currentData().toString().toStdString())); });
    connect(m_vectors, &QCheckBox::clicked, &m_state, &ViewState::setShowsVectors);
    connect(&m_state, &ViewState::changed, this, &MetricPicker::showChoice);
}

void MetricPicker::offer(const std::vector<const Metric*>& metrics) {
    m_offered = metrics;
    showChoice();
}

void MetricPicker::showChoice() {
    std::vector<const Metric*> listed;
    if (m_offersStorage)
        listed.push_back(nullptr);
    for (const Metric& metric : allMetrics()) {
        if (&metric == &m_state.metric() || std::ranges::contains(m_offered, &metric))
            listed.push_back(&metric);
    }
    if (std::exchange(m_listed, listed) != listed) {
        m_metrics->clear();
        for (const Metric* metric : listed) {
            const bool isStorage = metric == nullptr;
            m_metrics->addItem(isStorage ? tr("Storage type") : qs(metric->title),
                               isStorage ? QString() : qs(metric->id));
            const QString definition =
                isStorage ? tr("How each tensor is really stored, from its own shapes.") : qs(metric->definition);
            m_metrics->setItemData(m_metrics->count() - 1, plainToolTip(definition), Qt::ToolTipRole);
        }
    }
    m_metrics->setCurrentIndex(
        m_offersStorage && m_state.showsStorage() ? 0 : m_metrics->findData(qs(m_state.metric().id)));
    m_metrics->setToolTip(m_metrics->currentData(Qt::ToolTipRole).toString());
    m_vectors->setChecked(m_state.scene().withVectors);
}

} // namespace ql
