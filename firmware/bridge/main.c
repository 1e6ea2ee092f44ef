/* The hand bridge: two electrode levels and a wrist drive as PWM, which last only while the host repeats them. */
#include <avr/io.h>
#include <avr/wdt.h>
#include <stdlib.h>

#include "chip.h"
#include "link.h"

/* The timers run on through a hang, so the longest stale output is this plus the watchdog's 32 ms. */
#define HOLD_MS 150
#define STATUS_EVERY_MS 50
#define FULL_LEVEL 1023

#define OPEN_PIN _BV(PB1)     /* D9 */
#define CLOSE_PIN _BV(PB2)    /* D10 */
#define PRONATE_PIN _BV(PB3)  /* D11 */
#define SUPINATE_PIN _BV(PD3) /* D3 */
#define LED _BV(PB5)

/* A byte kept for the host through resets, as opening the port causes one. A power cut spoils the seal. */
#define SEAL(note) (0xC0DE5EA1UL ^ (note))
__attribute__((section(".noinit"))) static uint8_t note;
__attribute__((section(".noinit"))) static uint32_t seal;

/* A compare value of zero still gives a spike each period, so an idle pin is taken off its timer. */
static void drive(uint16_t open, uint16_t close, int16_t wrist)
{
    TCCR1A = _BV(WGM11) | _BV(WGM10) | (open ? _BV(COM1A1) : 0) | (close ? _BV(COM1B1) : 0);
    TCCR2A = _BV(WGM21) | _BV(WGM20) | (wrist > 0 ? _BV(COM2A1) : 0) | (wrist < 0 ? _BV(COM2B1) : 0);
    OCR1A = open;
    OCR1B = close;
    OCR2A = OCR2B = abs(wrist) >> 2;
    PORTB = (PORTB & ~(OPEN_PIN | CLOSE_PIN | PRONATE_PIN | LED)) | (open || close || wrist ? LED : 0);
    PORTD &= ~SUPINATE_PIN;
}

static bool in_range(const struct message *message)
{
    return message->drive.open <= FULL_LEVEL && message->drive.close <= FULL_LEVEL &&
           message->drive.wrist >= -FULL_LEVEL && message->drive.wrist <= FULL_LEVEL;
}

int main(void)
{
    if (seal != SEAL(note))
        note = 0;
    drive(0, 0, 0);
    TCCR1B = _BV(WGM12) | _BV(CS10); /* 10 bits at 15.6 kHz */
    TCCR2B = _BV(CS21);              /* 8 bits at 7.8 kHz */
    DDRB = OPEN_PIN | CLOSE_PIN | PRONATE_PIN | LED;
    DDRD = SUPINATE_PIN;
    link_init();
    chip_init(WDTO_30MS);

    uint32_t commanded_ms = 0, reported_ms = 0;
    bool armed = false; /* after a reset, nothing moves until the host has said stop */
    for (;;) {
        uint32_t now_ms = uptime_ms();
        struct message message;
        uint8_t length = link_receive(&message);
        if (length && MESSAGE_IS(message, length, DRIVE, drive) && in_range(&message)) {
            armed |= !message.drive.open && !message.drive.close && !message.drive.wrist;
            if (armed)
                drive(message.drive.open, message.drive.close, message.drive.wrist);
            if (message.drive.note)
                note = message.drive.note;
            seal = SEAL(note);
            commanded_ms = now_ms;
        }
        if (now_ms - commanded_ms >= HOLD_MS)
            drive(0, 0, 0);
        if (now_ms - reported_ms >= STATUS_EVERY_MS) {
            reported_ms = now_ms;
            link_begin_report(STATUS);
            link_put(note);
            link_send();
        }
        chip_rest();
    }
}
