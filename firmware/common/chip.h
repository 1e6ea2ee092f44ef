/* What both boards need of the ATmega328P: a clock, the watchdog, sleep, and the button on D8. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

/* Takes one of avr-libc's WDTO_ periods, and turns interrupts on. */
void chip_init(uint8_t watchdog_period);

/* Feeds the watchdog, then sleeps until the next interrupt: a millisecond at most. Only the main loop calls it. */
void chip_rest(void);

uint32_t uptime_ms(void);

/* The button's state for the next frame. Each press and release gets a frame, however short it was. */
bool button_report(void);
