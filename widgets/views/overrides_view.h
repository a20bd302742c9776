#pragma once

#include "widgets/views/view.h"

class QCheckBox;
class QLineEdit;
class QTabWidget;

namespace ql {

class OverridesPane;

/// The rules of each model's config, and what they make of every layer beside what is stored.
class OverridesView : public View {
    Q_OBJECT

public:
    explicit OverridesView(ViewState& state, QWidget* parent = nullptr);

protected:
    void refresh() override;
    void forgetReport() override;
    void showSelection() override;

private:
    QLineEdit* m_filter;
    QCheckBox* m_onlyOverridden;
    std::array<OverridesPane*, 2> m_panes;
    QTabWidget* m_tables; ///< the rules and the layers of each pane
};

} // namespace ql
