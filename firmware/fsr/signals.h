/* The buzzer on D9 and the LED on D13. */
#pragma once
#include <stdint.h>

void signals_init(void);

/* A state or a sound from the host. It also shows that the host is alive. */
void signals_hear(uint8_t code, uint32_t now_ms);

void signals_play(uint32_t now_ms);
