#include "widgets/theme/theme.h"

#include <QApplication>
#include <QBoxLayout>
#include <QFile>
#include <QIconEngine>
#include <QLabel>
#include <QLineEdit>
#include <QPainter>
#include <QProxyStyle>
#include <QPushButton>
#include <QRegularExpression>
#include <QStyle>
#include <QSyntaxHighlighter>
#include <QToolButton>

#include <array>

namespace reelsmith::theme {
namespace {

class ModeNotifier : public QObject {
    Q_OBJECT
public:
    static ModeNotifier& instance() {
        static ModeNotifier only;
        return only;
    }
    std::optional<Mode> mode;

Q_SIGNALS:
    void changed();
};

class GlyphIconEngine : public QIconEngine {
public:
    GlyphIconEngine(Glyph glyph, Color color) : glyph_(glyph), color_(color) {}

    QIconEngine* clone() const override { return new GlyphIconEngine(glyph_, color_); }

    void paint(QPainter* painter, const QRect& area, QIcon::Mode use, QIcon::State /*state*/) override {
        const double side = std::min(area.width(), area.height());
        painter->save();
        painter->translate(QRectF(area).center() - QPointF(side, side) / 2);
        painter->scale(side / 16, side / 16);
        drawGlyph(*painter, glyph_, use == QIcon::Disabled ? faint() : color_());
        painter->restore();
    }

    QPixmap pixmap(const QSize& size, QIcon::Mode use, QIcon::State state) override {
        if (size.isEmpty()) return {};
        QPixmap result(size);
        result.fill(Qt::transparent);
        QPainter painter(&result);
        paint(&painter, result.rect(), use, state);
        return result;
    }

private:
    Glyph glyph_;
    Color color_;
};

QColor onPanel(const QColor& color, int percent) {
    const QColor under = panel();
    const auto mix = [&](int over, int below) { return (over * percent + below * (100 - percent)) / 100; };
    return {mix(color.red(), under.red()), mix(color.green(), under.green()),
            mix(color.blue(), under.blue())};
}

/// Fusion, with our glyphs in Qt's dialogs, whose icons suit neither theme.
class Style : public QProxyStyle {
public:
    Style() : QProxyStyle("Fusion") {}

    QIcon standardIcon(StandardPixmap which, const QStyleOption* option,
                       const QWidget* widget) const override {
        switch (which) {
            case SP_MessageBoxQuestion:
            case SP_MessageBoxWarning: return icon(Glyph::Warning, accent);
            case SP_MessageBoxCritical: return icon(Glyph::Warning, danger);
            case SP_ArrowBack: return icon(Glyph::Undo);
            case SP_ArrowForward: return icon(Glyph::Redo);
            case SP_FileDialogToParent: return icon(Glyph::Up);
            case SP_FileDialogNewFolder: return icon(Glyph::Plus);
            case SP_FileDialogListView: return icon(Glyph::Grid);
            case SP_FileDialogDetailedView: return icon(Glyph::Sliders);
            default: return QProxyStyle::standardIcon(which, option, widget);
        }
    }

    int styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                  QStyleHintReturn* more) const override {
        return hint == SH_DialogButtonBox_ButtonsHaveIcons
                   ? 0
                   : QProxyStyle::styleHint(hint, option, widget, more);
    }
};

QPalette palette() {
    QPalette result(raised(), window());
    for (const auto role :
         {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
        result.setColor(role, text());
        result.setColor(QPalette::Disabled, role, faint());
    }
    result.setColor(QPalette::Base, window());
    result.setColor(QPalette::AlternateBase, panel());
    result.setColor(QPalette::ToolTipBase, raised());
    result.setColor(QPalette::PlaceholderText, faint());
    result.setColor(QPalette::Highlight, accent());
    result.setColor(QPalette::HighlightedText, onAccent());
    return result;
}

QString styleSheet() {
    const QHash<QString, Color> colors{
        {"window", window}, {"panel", panel},   {"raised", raised}, {"line", line},         {"text", text},
        {"muted", muted},   {"faint", faint},   {"accent", accent}, {"onAccent", onAccent}, {"blue", blue},
        {"green", green},   {"violet", violet}, {"danger", danger}};
    QFile file(":/studio.qss");
    if (!file.open(QIODevice::ReadOnly)) return {};
    const QString source =
        QString::fromUtf8(file.readAll()).replace("@tick", mode() == Mode::Dark ? "tick" : "tick-white");
    QString sheet;
    qsizetype done = 0;
    for (const auto& use : QRegularExpression(R"(@(\w+)(?:/(\d+))?)").globalMatch(source)) {
        const int percent = use.captured(2).isEmpty() ? 100 : use.captured(2).toInt();
        sheet +=
            source.mid(done, use.capturedStart() - done) + onPanel(colors[use.captured(1)](), percent).name();
        done = use.capturedEnd();
    }
    return sheet + source.mid(done);
}

}  // namespace

void apply(Mode mode) {
    if (!std::exchange(ModeNotifier::instance().mode, mode)) {
        QApplication::setStyle(new Style);
        QFont font = QApplication::font();
        font.setFamilies({"Inter", font.family()});
        font.setPixelSize(13);
        QApplication::setFont(font);
        QApplication::setWindowIcon(icon(Glyph::Reel, {accent.dark, accent.dark}).pixmap(128));
    }
    QApplication::setPalette(palette());
    qobject_cast<QApplication*>(QApplication::instance())->setStyleSheet(styleSheet());
    Q_EMIT ModeNotifier::instance().changed();
}

Mode mode() {
    return ModeNotifier::instance().mode.value_or(Mode::Dark);
}

void onChanged(QObject* owner, const std::function<void()>& work) {
    QObject::connect(&ModeNotifier::instance(), &ModeNotifier::changed, owner, work);
    work();
}

void onChanged(QSyntaxHighlighter* highlighter) {
    QObject::connect(&ModeNotifier::instance(), &ModeNotifier::changed, highlighter,
                     &QSyntaxHighlighter::rehighlight);
}

QColor Color::operator()(int alpha) const {
    QColor color(mode() == Mode::Dark ? dark : light);
    color.setAlpha(alpha);
    return color;
}

Color seriesColor(size_t index) {
    constexpr std::array colors{accent,
                                blue,
                                green,
                                violet,
                                Color{0xff8fc7, 0xc2348a},
                                Color{0x55d6e0, 0x0a7f92},
                                Color{0xe8d45a, 0x8a7400},
                                muted};
    return colors.at(index % colors.size());
}

QIcon icon(Glyph glyph, Color color) {
    return QIcon(new GlyphIconEngine(glyph, color));
}

QLabel* label(const QString& content, const char* role) {
    auto* result = new QLabel;
    result->setTextFormat(Qt::PlainText);
    result->setText(content);
    result->setProperty("role", role);
    return result;
}

QLabel* wrappedLabel(const QString& content, const char* role) {
    QLabel* result = label(content, role);
    result->setWordWrap(true);
    result->setMinimumWidth(1);  // a long path must not widen its panel
    return result;
}

QPushButton* button(const char* name, const QString& title, const char* role) {
    auto* result = new QPushButton(title);
    result->setObjectName(name);
    result->setProperty("role", role);
    return result;
}

QToolButton* button(const char* name, Glyph glyph, const QString& purpose) {
    auto* result = new QToolButton;
    result->setObjectName(name);
    result->setProperty("role", "small");
    result->setIcon(icon(glyph));
    result->setToolTip(purpose);
    result->setAccessibleName(purpose);
    return result;
}

QLineEdit* searchField(const QString& accessibleName, const QString& placeholder) {
    auto* result = new QLineEdit;
    result->setObjectName("search");
    result->setAccessibleName(accessibleName);
    result->setPlaceholderText(placeholder);
    result->setClearButtonEnabled(true);
    return result;
}

QString plainToolTip(const QString& content) {
    return content.isEmpty() ? QString()
                             : "<p style='white-space: pre-wrap'>" + content.toHtmlEscaped() + "</p>";
}

void setRole(QWidget* widget, const char* role) {
    if (widget->property("role") == role) return;
    widget->setProperty("role", role);
    widget->style()->unpolish(widget);
    widget->style()->polish(widget);
}

QBoxLayout* makeCard(QFrame* frame, QBoxLayout* header) {
    frame->setProperty("role", "card");
    auto* layout = new QVBoxLayout(frame);
    layout->setContentsMargins(14, 10, 14, 10);
    layout->setSpacing(6);
    layout->addLayout(header);
    return layout;
}

}  // namespace reelsmith::theme

#include "theme.moc"
