#include "chip.h"

#include <avr/interrupt.h>
#include <avr/power.h>
#include <avr/sleep.h>
#include <avr/wdt.h>
#include <util/atomic.h>

#define BUTTON _BV(PB0)
#define DEBOUNCE_MS 10
#define MAX_UNREPORTED_EDGES 6

static volatile uint32_t ticks;
static volatile uint8_t unreported_edges;

/* A watchdog reset leaves the watchdog running at 15 ms, so it is stopped before anything else. */
__attribute__((naked, used, section(".init3"))) static void stop_watchdog(void)
{
    MCUSR = 0;
    wdt_disable();
}

ISR(TIMER0_COMPA_vect)
{
    static bool down;
    static uint8_t differed_ms;
    ticks++;
    bool closed = !(PINB & BUTTON);
    differed_ms = closed == down ? 0 : differed_ms + 1;
    if (differed_ms == DEBOUNCE_MS) {
        down = closed;
        differed_ms = 0;
        /* Past the limit, a press and its release go together, so that the reports end on the true state. */
        unreported_edges += unreported_edges < MAX_UNREPORTED_EDGES ? 1 : -1;
    }
}

void chip_init(uint8_t watchdog_period)
{
    PORTB |= BUTTON;
    power_twi_disable();
    power_spi_disable();
    TCCR0A = _BV(WGM01);
    TCCR0B = _BV(CS01) | _BV(CS00);
    OCR0A = F_CPU / 64 / 1000 - 1;
    TIMSK0 = _BV(OCIE0A);
    set_sleep_mode(SLEEP_MODE_IDLE);
    wdt_enable(watchdog_period);
    sei();
}

void chip_rest(void)
{
    wdt_reset();
    sleep_mode();
}

uint32_t uptime_ms(void)
{
    uint32_t now_ms;
    ATOMIC_BLOCK(ATOMIC_FORCEON) now_ms = ticks;
    return now_ms;
}

bool button_report(void)
{
    static bool down;
    if (unreported_edges) {
        ATOMIC_BLOCK(ATOMIC_FORCEON) unreported_edges--;
        down = !down;
    }
    return down;
}
