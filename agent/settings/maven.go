package settings

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"path/filepath"
	"strings"
)

// mavenPassword returns one that "mvn --encrypt-password" has made as it was, or "" if that cannot be done.
func (u User) mavenPassword(value string) string {
	if encryptedPart(value) == "" {
		return value
	}
	master := ""
	text, _, _ := load(filepath.Join(u.Home, ".m2/settings-security.xml")) // without it, nothing decrypts
	_, _ = xmlFormat(text, func(e entry) (string, bool) {
		if e.key == "master" {
			master = decrypt(e.value, "settings.security")
		}
		return e.value, true
	})
	return decrypt(value, master)
}

// encryptedPart is what stands in braces. The text around them is a comment.
func encryptedPart(value string) string {
	const shortest = 32
	_, rest, _ := strings.Cut(value, "{")
	if inside, _, closed := strings.Cut(rest, "}"); closed && len(inside) >= shortest {
		return inside
	}
	return ""
}

// decrypt reads a salt, the length of some filler, the blocks and the filler.
func decrypt(value, passphrase string) string {
	const saltSize = 8
	raw, err := base64.StdEncoding.DecodeString(encryptedPart(value))
	if err != nil || passphrase == "" || len(raw) <= saltSize || len(raw) < saltSize+1+int(raw[saltSize])+aes.BlockSize {
		return ""
	}
	blocks := raw[saltSize+1 : len(raw)-int(raw[saltSize])]
	keys := sha256.Sum256(append([]byte(passphrase), raw[:saltSize]...))
	block, err := aes.NewCipher(keys[:aes.BlockSize])
	if err != nil || len(blocks)%aes.BlockSize != 0 {
		return ""
	}
	cipher.NewCBCDecrypter(block, keys[aes.BlockSize:]).CryptBlocks(blocks, blocks)
	padding := blocks[len(blocks)-1:]
	if plain, padded := strings.CutSuffix(string(blocks), strings.Repeat(string(padding), int(padding[0]))); padded && padding[0] > 0 {
		return plain
	}
	return ""
}
