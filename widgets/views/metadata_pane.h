#pragma once

#include "engine/containers/stored_tensor.h"
#include "engine/report/summary_tables.h"
#include "widgets/views/view.h"

class QCheckBox;
class QPlainTextEdit;

namespace ql {

class ListView;

/// All that the reference, A and B say of themselves, side by side. A long value, such as a chat template, is read
/// beneath the table.
class MetadataPane : public View {
    Q_OBJECT

public:
    explicit MetadataPane(ViewState& state, QWidget* parent = nullptr);

protected:
    void refresh() override;
    void forgetReport() override;

private:
    void listKeys();
    void readInFull(size_t row);

    QCheckBox* m_onlyDifferences;
    ListView* m_list;
    QPlainTextEdit* m_reader;
    /// Those that m_models is of, or is being read for.
    std::vector<ModelId> m_wanted;
    std::vector<std::pair<std::string, Metadata>> m_models;
    std::shared_ptr<const TextTable> m_table;
};

} // namespace ql
