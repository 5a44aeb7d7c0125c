package search

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

const (
	storyCount        = 300
	sentencesPerStory = 4
)

// generateStories makes up the same news every time.
func generateStories() []*story {
	random := rand.New(rand.NewPCG(3, 4))
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	sentence := func() string {
		return oneOf("The council", "A committee", "The ministry", "An inquiry", "The regional court", "A union") + " " +
			oneOf("approved", "delayed", "questioned", "rejected", "welcomed", "will review") + " " +
			oneOf("the budget for", "a report on", "repairs to", "the sale of", "plans to extend") + " the " +
			oneOf("harbour", "airport", "library", "stadium", "ring road", "hospital", "tram line", "reservoir") + " on " +
			oneOf("Monday", "Tuesday", "Wednesday", "Thursday", "Friday")
	}

	stories := make([]*story, storyCount)
	for i := range stories {
		sentences := make([]string, sentencesPerStory)
		for n := range sentences {
			sentences[n] = sentence() + "."
		}
		stories[i] = &story{
			Title:       sentence(),
			Link:        fmt.Sprintf("https://news.example/stories/%d", i),
			Description: strings.Join(sentences, " "),
		}
	}
	return stories
}
