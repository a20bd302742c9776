#pragma once

#include <qcustomplot.h>

namespace ql {

/// A part of a figure that has its whole width, and is as high as it needs to be at that.
class WrappingElement : public QCPLayoutElement {
public:
    using QCPLayoutElement::QCPLayoutElement;

    [[nodiscard]] virtual int heightAt(int width) const = 0;

    [[nodiscard]] QSize minimumOuterSizeHint() const override {
        return {1, heightAt(mParentPlot->viewport().marginsRemoved(mParentPlot->plotLayout()->margins()).width())};
    }
    [[nodiscard]] QSize maximumOuterSizeHint() const override {
        return {QWIDGETSIZE_MAX, minimumOuterSizeHint().height()};
    }
};

} // namespace ql
