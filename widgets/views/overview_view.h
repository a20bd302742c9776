#pragma once

#include "widgets/views/view.h"

namespace ql {

class ElidedLabel;
class ListView;
class MetricPicker;
class PlotPanel;

/// The heatmap of the whole model, error against depth, and the worst tensors.
class OverviewView : public View {
    Q_OBJECT

public:
    explicit OverviewView(ViewState& state, QWidget* parent = nullptr);

protected:
    void refresh() override;
    void forgetReport() override;
    void showSelection() override;

private:
    struct Contents;

    void present(Contents contents);

    PlotPanel* m_heatmap;
    PlotPanel* m_depth;
    MetricPicker* m_picker;
    ElidedLabel* m_listTitle;
    ListView* m_list;
    std::vector<TensorId> m_worst;
};

} // namespace ql
