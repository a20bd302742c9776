#include "widgets/parts/metric_picker.h"

#include "widgets/parts/controls.h"
#include "widgets/qt_text.h"

#include <QCheckBox>
#include <QComboBox>
#include <QStandardItemModel>

namespace ql {

MetricPicker::MetricPicker(ViewState& state, bool offersStorage, QWidget* parent)
    : QWidget(parent), m_state(state), m_offersStorage(offersStorage), m_metrics(new QComboBox),
      m_vectors(new QCheckBox(tr("Vectors"))) {
    const auto addItem = [this](const QString& title, const QString& id, const QString& definition) {
        m_metrics->addItem(title, id);
        m_metrics->setItemData(m_metrics->count() - 1, plainToolTip(definition), Qt::ToolTipRole);
    };
    if (offersStorage)
        addItem(tr("Storage type"), {}, tr("How each tensor is really stored, from its own shapes."));
    for (const Metric& metric : allMetrics())
        addItem(qs(metric.title), qs(metric.id), qs(metric.definition));
    m_metrics->setObjectName("metric");
    m_metrics->setAccessibleName(tr("Metric"));
    m_metrics->setMaxVisibleItems(m_metrics->count());
    m_vectors->setObjectName("vectors");
    m_vectors->setToolTip(tr("Also show norms, biases and other vectors"));
    fillWith(this, makeRow({m_vectors, m_metrics}));

    connect(m_metrics, &QComboBox::activated, this,
            [this] { m_state.setMetric(findMetric(m_metrics->currentData().toString().toStdString())); });
    connect(m_vectors, &QCheckBox::clicked, &m_state, &ViewState::setShowsVectors);
    connect(&m_state, &ViewState::changed, this, &MetricPicker::refresh);
}

void MetricPicker::refresh() {
    const auto& items = *qobject_cast<QStandardItemModel*>(m_metrics->model());
    for (int i = 0; i < m_metrics->count(); ++i) {
        const Metric* metric = findMetric(m_metrics->itemData(i).toString().toStdString());
        items.item(i)->setEnabled(metric == nullptr || offers(m_state.report(), *metric));
    }
    m_metrics->setCurrentIndex(
        m_offersStorage && m_state.showsStorage() ? 0 : m_metrics->findData(qs(m_state.metric().id)));
    m_metrics->setToolTip(m_metrics->currentData(Qt::ToolTipRole).toString());
    m_vectors->setChecked(m_state.figureOptions().withVectors);
}

} // namespace ql
