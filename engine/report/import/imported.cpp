#include "engine/report/import/imported.h"

#include "engine/core/name_tables.h"
#include "engine/core/text.h"

namespace ql {

Report importedReport(Report report, std::vector<TensorRecord> records) {
    std::ranges::stable_sort(records, naturalLess, &TensorRecord::name);
    Placer placer;
    StackSizes sizes;
    for (TensorRecord& record : records) {
        placer.add(record.name);
        record.place = placer.placeOf(record.name);
        sizes.add(record.place, record.shape ? elementCount(*record.shape) : 1);
    }
    Subsystems subsystems(sizes);
    for (TensorRecord& record : records) {
        if (record.subsystem.empty())
            record.subsystem = subsystems.of(record.place);
        report.tensors.push_back(std::make_shared<TensorRecord>(std::move(record)));
    }
    return report;
}

} // namespace ql
